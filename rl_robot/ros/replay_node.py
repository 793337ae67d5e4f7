"""replay_node: holds the replay buffer, takes the actors' episodes and answers the trainer."""

from typing import NoReturn

import numpy as np

from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message, pack, unpack
from rl_robot.core.state_messages import encode_state
from rl_robot.replay.buffer import ReplayBuffer, make_replay
from rl_robot.ros.messages import EPISODES, MAX_ACTORS, PIECE_SIZE, RECEIPTS, REPLIES, REQUESTS
from rl_robot.ros.numbering import Answerer
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.episode_messages import decode_episodes, encode_episodes


class ReplayService:
    """Episodes are held until the trainer names them, so a doubled or stale one is never stored.

    It touches no file. A checkpoint travels to and from the trainer, in pieces.
    """

    def __init__(self, replay: ReplayBuffer) -> None:
        self._replay = replay
        self._held: dict[int, Message] = {}  # by number
        self._checkpoint = bytearray()  # what is yet to be sent, or has come so far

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
                replay.add(decode_episodes(*(held[number] for number in header["answers"])))
            case "add":
                replay.add(decode_episodes(request))
            case "prioritise":
                replay.prioritise(**request.arrays)
            case "give state":
                return self._give_piece(is_first=header["is_first"])
            case "take state":
                self._take_piece(request.arrays["piece"].tobytes(), is_last=header["is_last"])
        return Message({}, {})

    def _give_piece(self, *, is_first: bool) -> Message:
        if is_first:
            self._checkpoint = bytearray(pack(*encode_state(self._replay.state())))
        piece = np.frombuffer(self._checkpoint[:PIECE_SIZE], np.uint8)
        del self._checkpoint[:PIECE_SIZE]
        return Message({"is_last": not self._checkpoint}, {"piece": piece})

    def _take_piece(self, piece: bytes, *, is_last: bool) -> None:
        self._checkpoint += piece
        if is_last:
            data, self._checkpoint = bytes(self._checkpoint), bytearray()
            try:
                self._replay.adopt(Message(*unpack(data)))
            except ValueError as error:
                raise InputError(str(error)) from error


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
