"""What the training nodes share: isolation from real robots, reliable topics and a clean exit."""

import array
import os
import time
from collections import deque
from collections.abc import Callable

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import UInt8MultiArray

from rl_robot.core.config import validate
from rl_robot.core.errors import LearningError
from rl_robot.core.packing import Header, Message, pack, unpack
from rl_robot.core.settings import Settings
from rl_robot.ros.messages import SETUP
from rl_robot.ros.process import POLL_TIME, choice, run_node, stay_on_this_machine

START_PATIENCE = 120.0  # s for a peer to appear
REAL = -1  # in place of an exit status


class RunOver(Exception):  # noqa: N818
    """The trainer has finished, and this node has nothing left to do."""


class TrainingNode(Node):  # type: ignore[misc]
    """Sends and receives in straight-line code, so that nothing waits inside a callback.

    A sender has one message outstanding on each topic, which is kept for late joiners.
    """

    def __init__(self, name: str, *, is_real: bool) -> None:
        super().__init__(name, namespace="" if is_real else "sim", start_parameter_services=is_real)
        self.is_real, self._prefix = is_real, "training/" if is_real else ""
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._inbox: deque[tuple[str, Message]] = deque()
        self._senders: dict[str, int] = {}  # how many each topic needs
        self._met: set[str] = set()
        self._started = time.monotonic()

    def full_name(self, topic: str) -> str:
        return str(self.resolve_topic_name(self._prefix + topic))

    def sender(self, topic: str) -> Callable[[Message], None]:
        publisher = self.create_publisher(UInt8MultiArray, self.full_name(topic), _kept(1))

        def send(message: Message) -> None:
            packed = UInt8MultiArray()
            packed.data = array.array("B", pack(*message))
            publisher.publish(packed)

        return send

    def listen(self, topic: str, senders: int = 1) -> None:
        def keep(packed: UInt8MultiArray) -> None:
            self._inbox.append((topic, Message(*unpack(packed.data.tobytes()))))

        self.create_subscription(UInt8MultiArray, self.full_name(topic), keep, _kept(senders))
        self._senders[topic] = senders

    def receive(self) -> tuple[str, Message]:
        """The next topic and message. Raises when the run is over, or a peer is lost."""
        while not self._inbox:
            self._spinner.spin_once(POLL_TIME)
            if not self._inbox:
                self._check_peers()
        return self._next()

    def poll(self) -> tuple[str, Message] | None:
        """`receive` without waiting, for a node that someone else spins."""
        if self._inbox:
            return self._next()
        self._check_peers()
        return None

    def _next(self) -> tuple[str, Message]:
        topic, message = self._inbox.popleft()
        if topic == SETUP and message.header.get("is_over"):
            raise RunOver
        return topic, message

    def join_run(self) -> tuple[Settings, Header]:
        """Wait for the trainer's settings, and the rest of its announcement."""
        self.listen(SETUP)
        header = self.receive()[1].header
        return validate(Settings, header["settings"]), header

    def _check_peers(self) -> None:
        is_late = time.monotonic() - self._started > START_PATIENCE
        for topic, wanted in self._senders.items():
            found = self.count_publishers(self.full_name(topic))
            if found == wanted:
                self._met.add(topic)
            elif found > wanted or is_late or topic in self._met:
                raise LearningError(
                    f"{found} nodes publish on {self.full_name(topic)}, not {wanted}. "
                    "A node has died or never started, or two runs share this namespace."
                )


def run_training_node(name: str, work: Callable[[TrainingNode], int]) -> int:
    """The node is held to this machine until it has read that `robot` is `real`."""

    def work_if_simulated(node: TrainingNode) -> int:
        return REAL if choice(node, "robot", "sim", "real") == "real" else work(node)

    environment = os.environ.copy()
    stay_on_this_machine()
    try:
        status = run_node(lambda: TrainingNode(name, is_real=False), work_if_simulated)
        if status != REAL:
            return status
        os.environ.clear()
        os.environ.update(environment)
        return run_node(lambda: TrainingNode(name, is_real=True), work)
    except RunOver:
        return 0


def _kept(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
