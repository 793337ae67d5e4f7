"""replay_node: holds the replay buffer, takes the actors' episodes and answers the trainer."""

from itertools import zip_longest
from typing import NoReturn

from rl_robot.core.errors import InputError
from rl_robot.core.experience import Episode
from rl_robot.core.packing import Message
from rl_robot.replay.buffer import make_replay
from rl_robot.ros.messages import EPISODES, REPLIES, REQUESTS, decode_episodes, encode_episodes
from rl_robot.ros.training_node import TrainingNode, run_training_node


def main() -> int:
    return run_training_node("replay", _serve)


def _serve(node: TrainingNode) -> NoReturn:
    reply = node.sender(REPLIES)
    settings, announced = node.join_run()
    replay, actors = make_replay(settings), announced["actors"]
    node.listen(EPISODES, senders=actors)
    node.listen(REQUESTS)
    shares: dict[int, list[Episode]] = {}  # of the current job, by actor
    collection = None
    while True:
        topic, message = node.receive()
        header = message.header
        if topic == EPISODES:
            if header["actor"] in shares:
                raise InputError(f"index: two actors have {header['actor']}. Give each its own.")
            shares[header["actor"]] = decode_episodes(message)
        elif header.get("request") == "add":
            replay.add(decode_episodes(message))
            reply(Message({}, {}))
        elif header.get("request") == "sample":
            reply(Message({}, replay.sample(header["size"])._asdict()))
        elif header.get("request") == "prioritise":
            replay.prioritise(**message.arrays)
            reply(Message({}, {}))
        elif header.get("request") == "newest":
            reply(encode_episodes(replay.newest()))
        elif header.get("request") == "collect":
            collection = header
        if collection and len(shares) == actors:
            dealt = zip_longest(*(shares.pop(actor) for actor in range(actors)))
            episodes = [episode for turn in dealt for episode in turn if episode]
            if collection["store"]:
                replay.add(episodes)
            reply(Message({"outcomes": [episode.outcome for episode in episodes]}, {}))
            collection = None
