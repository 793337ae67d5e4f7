"""replay_node: holds the replay buffer, takes the actors' episodes and answers the trainer."""

from pathlib import Path
from typing import NoReturn

from rl_robot.core.experience import Replay
from rl_robot.core.packing import Message
from rl_robot.replay.buffer import make_replay
from rl_robot.ros.messages import EPISODES, MAX_ACTORS, RECEIPTS, REPLIES, REQUESTS
from rl_robot.ros.numbering import Answerer
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.episode_messages import decode_episodes, encode_episodes


class ReplayService:
    """Episodes are held until the trainer names them, so a doubled or stale one is never stored."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._held: dict[int, Message] = {}  # by number

    def hold(self, answer: Message) -> Message:
        """Returns the receipt."""
        if answer.arrays:
            self._held[answer.header["number"]] = answer
        return Message(answer.header, {})

    def handle(self, request: Message) -> Message:
        header, replay = request.header, self._replay
        match header["request"]:
            case "sample":
                return Message({}, replay.sample(header["size"])._asdict())
            case "newest":
                return encode_episodes(replay.newest())
            case "store":
                held, self._held = self._held, {}
                named = (held[number] for number in header["answers"])
                replay.add([episode for answer in named for episode in decode_episodes(answer)])
            case "add":
                replay.add(decode_episodes(request))
            case "prioritise":
                replay.prioritise(**request.arrays)
            case "save":
                replay.save(Path(header["folder"]), header["checkpoint"])
            case "restore":
                replay.restore(Path(header["folder"]), header["checkpoint"])
        return Message({}, {})


def main() -> int:
    return run_training_node("replay", _serve)


def _serve(node: TrainingNode) -> NoReturn:
    reply, confirm = node.sender(REPLIES), node.sender(RECEIPTS, depth=MAX_ACTORS)
    service = ReplayService(make_replay(node.join_run()[0]))
    answerer = Answerer(service.handle, reply)
    node.listen(EPISODES, depth=MAX_ACTORS, has_one_sender=node.is_real)
    node.listen(REQUESTS)
    while True:
        topic, message = node.receive()
        if topic == EPISODES:
            confirm(service.hold(message))
        else:
            answerer.take(message)
