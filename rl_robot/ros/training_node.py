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
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.packing import Header, Message, pack, unpack
from rl_robot.core.settings import Settings
from rl_robot.ros.messages import SETUP
from rl_robot.ros.process import POLL_TIME, choice, run_node, stay_on_this_machine
from rl_robot.runtime.answering import check_version

START_PATIENCE = 120.0  # s for a peer to appear
REAL, OPEN = -1, -2  # in place of an exit status


class RunOver(Exception):  # noqa: N818
    """The trainer has finished, and this node has nothing left to do."""


class TrainingNode(Node):  # type: ignore[misc]
    """Sends and receives in straight-line code, so that nothing waits inside a callback.

    A sender keeps its last `depth` messages for late joiners, and never has more outstanding.
    """

    def __init__(self, name: str, *, is_real: bool) -> None:
        super().__init__(name, namespace="" if is_real else "sim", start_parameter_services=is_real)
        self.is_real, self._prefix = is_real, "training/" if is_real else ""
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._inbox: deque[tuple[str, Message]] = deque()
        self._has_met: dict[str, bool] = {}  # for each topic that needs exactly one sender
        self._started, self._check_due = time.monotonic(), 0.0
        self._has_joined = False

    def full_name(self, topic: str) -> str:
        return str(self.resolve_topic_name(self._prefix + topic))

    def sender(self, topic: str, depth: int = 1) -> Callable[[Message], None]:
        publisher = self.create_publisher(UInt8MultiArray, self.full_name(topic), _kept(depth))

        def send(message: Message) -> None:
            packed = UInt8MultiArray()
            packed.data = array.array("B", pack(*message))
            publisher.publish(packed)

        return send

    def stop_sending(self, topic: str) -> None:
        name = self.full_name(topic)
        self.destroy_publisher(next(each for each in self.publishers if each.topic_name == name))

    def listen(self, topic: str, depth: int = 1, *, has_one_sender: bool = True) -> None:
        def keep(packed: UInt8MultiArray) -> None:
            self._inbox.append((topic, Message(*unpack(packed.data.tobytes()))))

        self.create_subscription(UInt8MultiArray, self.full_name(topic), keep, _kept(depth))
        if has_one_sender:
            self._has_met[topic] = False

    def listeners_below(self, topic: str) -> set[str]:
        """The rest of the name of each topic below this one that a node listens on."""
        start = f"{self.full_name(topic)}/"
        names = (name for name, _ in self.get_topic_names_and_types() if name.startswith(start))
        return {name.removeprefix(start) for name in names if self.count_subscribers(name)}

    def receive(self) -> tuple[str, Message]:
        """The next topic and message. Raises when the run is over, or a peer is lost."""
        while True:
            if not self._inbox:
                self._spinner.spin_once(POLL_TIME)
            if self._check():
                return self._inbox.popleft()

    def take(self, topic: str, timeout: float) -> Message | None:
        """Like `receive`, for one topic, and it gives up after at most `timeout` seconds."""
        if not any(name == topic for name, _ in self._inbox):
            self._spinner.spin_once(timeout)
        return self.poll(topic)

    def poll(self, topic: str) -> Message | None:
        """`take` without waiting, for a node that someone else spins."""
        self._check()
        for place, (name, message) in enumerate(self._inbox):
            if name == topic:
                del self._inbox[place]
                return message
        return None

    def join_run(self) -> tuple[Settings, Header]:
        """Wait for the trainer's settings, and the rest of its announcement."""
        self.listen(SETUP)
        self.get_logger().info(f"Waiting for a trainer in {self.get_namespace()}.")
        header, self._has_joined = self.receive()[1].header, True
        check_version(header["version"])
        return validate(Settings, header["settings"]), header

    def _check(self) -> bool:
        """Whether a message waits. Raises if the run cannot go on."""
        for topic, message in self._inbox:
            if topic == SETUP and message.header.get("is_over"):
                raise RunOver
            if topic == SETUP and self._has_joined:
                raise LearningError("Another run has begun in this namespace.")
        if not self._inbox and time.monotonic() > self._check_due:
            self._check_due = time.monotonic() + POLL_TIME
            self._check_peers()
        return bool(self._inbox)

    def _check_peers(self) -> None:
        is_late = time.monotonic() - self._started > START_PATIENCE
        for topic, has_met in self._has_met.items():
            found = self.count_publishers(self.full_name(topic))
            if found == 1:
                self._has_met[topic] = True
            elif found or is_late or has_met:
                raise LearningError(
                    f"{found} nodes publish on {self.full_name(topic)}, not 1. "
                    "A node has died or never started, or two runs share this namespace."
                )


def run_training_node(name: str, work: Callable[[TrainingNode], int]) -> int:
    """The node is held to this machine until it has read that `robot` or `discovery` says more."""

    def work_or_open(node: TrainingNode) -> int:
        if choice(node, "robot", "sim", "real") == "real":
            return REAL
        if choice(node, "discovery", "localhost", "subnet") == "localhost":
            return work(node)
        if node.get_namespace().split("/")[1] != "sim":
            raise InputError("discovery: beyond this machine, a simulation must stay under /sim.")
        return OPEN

    environment = os.environ.copy()
    stay_on_this_machine()
    try:
        status = run_node(lambda: TrainingNode(name, is_real=False), work_or_open)
        if status not in (REAL, OPEN):
            return status
        os.environ.clear()
        os.environ.update(environment)
        if status == OPEN:
            os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        return run_node(lambda: TrainingNode(name, is_real=status == REAL), work)
    except RunOver:
        return 0


def _kept(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
