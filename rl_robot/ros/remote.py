"""The actor and replay nodes, as the trainer sees them."""

from pathlib import Path

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.file_formats import CHECKPOINT
from rl_robot.core.packing import Message, pack, unpack
from rl_robot.methods.trials import Trials
from rl_robot.replay.buffer import replay_file
from rl_robot.replay.experience import Batch, Episode, Outcome
from rl_robot.ros.actor_pool import ActorPool
from rl_robot.ros.messages import JOBS, MAX_ACTORS, PIECE_SIZE, RECEIPTS, REPLIES, REQUESTS
from rl_robot.ros.numbering import OpenRequest
from rl_robot.ros.process import POLL_TIME
from rl_robot.ros.training_node import TrainingNode
from rl_robot.runtime.actor import Actors, Job, encode_job
from rl_robot.runtime.dispatch import Dispatcher
from rl_robot.runtime.distribution import DistributedActors, Store
from rl_robot.runtime.episode_messages import decode_episodes, encode_episodes, outcomes_in
from rl_robot.runtime.rpc import checked


class Remote:
    """The `Replay` in the replay node, and the way to the `actors` that feed it."""

    def __init__(self, node: TrainingNode) -> None:
        self._node, self._send, self._number = node, node.sender(REQUESTS), 0
        node.listen(REPLIES)
        node.listen(RECEIPTS, depth=MAX_ACTORS)

    def actors(self, settings: Settings) -> Actors:
        if self._node.is_real:
            return _ArmActor(self._node, self._store)
        dispatcher = Dispatcher(ActorPool(self._node), settings.scale.patience)
        return DistributedActors(dispatcher, self._store, overlap=settings.training.overlap)

    def add(self, episodes: list[Episode]) -> None:
        self._ask(encode_episodes(episodes, request="add"))

    def sample(self, size: int) -> Batch:
        return Batch(**self._ask(Message({"request": "sample", "size": size}, {})).arrays)

    def prioritise(self, serials: Array, errors: Array) -> None:
        self._ask(Message({"request": "prioritise"}, {"serials": serials, "errors": errors}))

    def save(self, folder: Path, number: int) -> None:
        CHECKPOINT.write(replay_file(folder, number), Message(*unpack(self._fetch_state())))

    def restore(self, folder: Path, number: int) -> None:
        CHECKPOINT.read(replay_file(folder, number), self._send_state)

    def newest(self) -> list[Episode]:
        return decode_episodes(self._ask(Message({"request": "newest"}, {})))

    def _store(self, receipts: list[Message]) -> None:
        numbers = [each.header["number"] for each in receipts if each.header["count"]]
        self._ask(Message({"request": "store", "answers": numbers}, {}))

    def _fetch_state(self) -> bytes:
        replies: list[Message] = []
        while not (replies and replies[-1].header["is_last"]):
            request = {"request": "give state", "is_first": not replies}
            replies.append(self._ask(Message(request, {})))
        return b"".join(reply.arrays["piece"].data for reply in replies)

    def _send_state(self, state: Message) -> None:
        data = np.frombuffer(pack(*state), np.uint8)
        for start in range(0, len(data), PIECE_SIZE):
            request = {"request": "take state", "is_last": start + PIECE_SIZE >= len(data)}
            self._ask(Message(request, {"piece": data[start : start + PIECE_SIZE]}))

    def _ask(self, message: Message) -> Message:
        self._number += 1
        request = OpenRequest(self._send, message.plus(number=self._number))
        while True:
            reply = self._node.take(REPLIES, POLL_TIME)
            if reply and reply.header["number"] == request.number:
                return checked(reply)
            request.repeat_if_overdue()


class _ArmActor:
    """The one actor on a real arm. A job is sent once and never again, for it moves the arm.

    If that actor is lost, so is the replay node, and the run ends.
    """

    def __init__(self, node: TrainingNode, store: Store) -> None:
        self._node, self._store, self._send, self._number = node, store, node.sender(JOBS), 0

    def submit(self, job: Job | Trials) -> None:
        self._number += 1
        self._send(encode_job(job).plus(number=self._number))

    def collect(self) -> list[Outcome]:
        while True:
            receipt = self._node.take(RECEIPTS, POLL_TIME)
            if receipt and receipt.header["number"] == self._number:
                self._store([receipt])
                return outcomes_in([receipt])
