"""What the training nodes share: isolation from real robots, reliable topics and a clean exit."""

import os
import secrets
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.packing import Message, pack, unpack
from rl_robot.ros.local_topics import LocalTopics
from rl_robot.ros.messages import SETUP
from rl_robot.ros.process import (
    DISCOVERY_RANGE,
    POLL_TIME,
    choice,
    is_simulated,
    run_node,
    stay_on_this_machine,
    switch,
)
from rl_robot.ros.ros_topics import RosTopics
from rl_robot.runtime.rpc import check_version

START_PATIENCE = 120.0  # s for a peer to appear


class RunOver(Exception):  # noqa: N818
    """The trainer has finished, and this node has nothing left to do."""


class TrainingNode(Node):  # type: ignore[misc]
    """Sends and receives in straight-line code, so that nothing waits inside a callback.

    A sender keeps its last `depth` messages for late joiners, and never has more outstanding.
    With a real arm the topics are local ones, and only its actor offers anything to ROS.
    """

    def __init__(self, name: str, *, is_real: bool, **options: Any) -> None:
        drives_arm = is_real and name == "actor"
        super().__init__(
            name,
            namespace="" if is_real else "sim",
            start_parameter_services=drives_arm,
            enable_rosout=drives_arm or not is_real,
            **options,
        )
        self.is_real, self._topics = is_real, LocalTopics() if is_real else RosTopics(self)
        self._inbox: deque[tuple[str, Message]] = deque()
        self._has_met: dict[str, bool] = {}  # for each topic that needs exactly one sender
        self._started, self._check_due = time.monotonic(), 0.0
        self._has_joined = False

    def full_name(self, topic: str) -> str:
        return str(self.resolve_topic_name(topic))

    def sender(self, topic: str, depth: int = 1) -> Callable[[Message], None]:
        send = self._topics.sender(self.full_name(topic), depth)
        return lambda message: send(pack(*message))

    def flush(self, topic: str) -> None:
        """Wait a moment for what was sent to arrive."""
        self._topics.flush(self.full_name(topic))

    def stop_sending(self, topic: str) -> None:
        assert isinstance(self._topics, RosTopics)
        self._topics.stop_sending(self.full_name(topic))

    def listen(self, topic: str, depth: int = 1, *, has_one_sender: bool = True) -> None:
        def keep(data: bytes) -> None:
            self._inbox.append((topic, Message(*unpack(data))))

        self._topics.listen(self.full_name(topic), depth, keep)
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
                self._topics.deliver(POLL_TIME)
            if self._check():
                return self._inbox.popleft()

    def take(self, topic: str, timeout: float) -> Message | None:
        """Like `receive`, for one topic, and it gives up after at most `timeout` seconds."""
        if not any(name == topic for name, _ in self._inbox):
            self._topics.deliver(timeout)
        self._check()
        for place, (name, message) in enumerate(self._inbox):
            if name == topic:
                del self._inbox[place]
                return message
        return None

    def join_run(self) -> tuple[Settings, Message]:
        """Wait for the trainer's settings, and the rest of its announcement."""
        self.listen(SETUP)
        self.get_logger().info(f"Waiting for a trainer in {self.get_namespace()}.")
        announcement, self._has_joined = self.receive()[1], True
        check_version(announcement.header["version"])
        return validate(Settings, announcement.header["settings"]), announcement

    def _check(self) -> bool:
        """Whether a message waits. Raises if the run cannot go on."""
        if not self._inbox and time.monotonic() > self._check_due:
            self._check_due = time.monotonic() + POLL_TIME
            self._check_peers()
        for topic, message in self._inbox:
            if topic == SETUP and message.header.get("is_over"):
                raise RunOver
            if topic == SETUP and self._has_joined:
                raise LearningError("Another run has begun in this namespace.")
        return bool(self._inbox)

    def _check_peers(self) -> None:
        is_late = time.monotonic() - self._started > START_PATIENCE
        for topic, has_met in self._has_met.items():
            found = self._topics.count_senders(self.full_name(topic))
            if found == 1:
                self._has_met[topic] = True
            elif (found or is_late or has_met) and not self._inbox:  # last words come first
                raise LearningError(
                    f"{found} nodes publish on {self.full_name(topic)}, not 1. "
                    "A node has died or never started, or two runs share this namespace."
                )


def run_training_node(role: str, work: Callable[[TrainingNode], int]) -> int:
    """Only a real arm's actor, and a simulation with `discovery`, are seen beyond this machine."""
    options: dict[str, Any] = {"name": role, "is_real": False}

    def configure(draft: TrainingNode) -> None:
        if choice(draft, "robot", "sim", "real") == "real":
            options["is_real"] = True
            if role != "actor":
                stay_on_this_machine()
            return
        if choice(draft, "discovery", "localhost", "subnet") == "localhost":
            stay_on_this_machine()
        elif is_simulated(draft):
            os.environ[DISCOVERY_RANGE] = "SUBNET"
        else:
            raise InputError("discovery: beyond this machine, a simulation must stay under /sim.")
        if role == "actor":  # of which a run may have many
            options["name"] = f"actor_{secrets.randbits(48)}"
            options["parameter_overrides"] = [Parameter("gui", value=switch(draft, "gui"))]

    try:
        return run_node(lambda: TrainingNode(**options), work, configure)
    except RunOver:
        return 0
