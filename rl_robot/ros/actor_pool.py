"""Simulated actor nodes, which come and go, as a pool of workers."""

import time

from rl_robot.core.packing import Message
from rl_robot.ros.messages import JOBS, RECEIPTS
from rl_robot.ros.numbering import OpenRequest, Send
from rl_robot.ros.training_node import TrainingNode
from rl_robot.runtime.dispatch import Event
from rl_robot.runtime.rpc import GREETING

CENSUS_PERIOD = 0.2  # s


class ActorPool:
    """An actor is present for as long as it listens on a topic of its own.

    Its episodes stop at the replay node, so the answers here are only their receipts.
    """

    def __init__(self, node: TrainingNode) -> None:
        self._node, self._census_due = node, 0.0
        self._senders: dict[str, Send] = {}
        self._open: dict[str, OpenRequest] = {}

    def send(self, worker: str, request: Message) -> None:
        self._open[worker] = OpenRequest(self._senders[worker], request)

    def events(self, timeout: float) -> list[Event]:
        events: list[Event] = []
        while receipt := self._node.take(RECEIPTS, 0.0 if events else timeout):
            actor = receipt.header["actor"]
            events.append(Event(actor, receipt))
            if actor in self._open and self._open[actor].number == receipt.header["number"]:
                del self._open[actor]
        for request in self._open.values():
            request.repeat_if_overdue()
        return events + (self._census() if time.monotonic() > self._census_due else [])

    def _census(self) -> list[Event]:
        self._census_due = time.monotonic() + CENSUS_PERIOD
        present, known = self._node.listeners_below(JOBS), set(self._senders)
        for actor in present - known:
            self._senders[actor] = self._node.sender(f"{JOBS}/{actor}")
            self._node.get_logger().info(f"{actor} has joined.")
        for actor in known - present:
            del self._senders[actor]
            self._open.pop(actor, None)
            self._node.stop_sending(f"{JOBS}/{actor}")
            self._node.get_logger().warning(f"{actor} has left or died. Others get its work.")
        greeting = Message({"number": GREETING}, {})
        return [Event(actor, greeting if actor in present else None) for actor in present ^ known]
