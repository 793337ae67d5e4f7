"""What every node's process shares: parameters, time, and a clean start and exit."""

import contextlib
import gc
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rl_robot.core.errors import InputError, run_program

AnyNode = TypeVar("AnyNode", bound=Node)

POLL_TIME = 0.2  # s for which a node may wait without noticing a signal
NANOSECONDS = 1_000_000_000  # in a second


def run_node(make_node: Callable[[], AnyNode], work: Callable[[AnyNode], int]) -> int:
    """Run a node's work, and return the process's exit status."""
    # With rclpy's own handlers, Ctrl-C would close the context before any clean-up could use it.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = make_node()
    try:
        return run_program(lambda: work(node), node.get_logger().error)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


def spin_until_stopped(node: Node) -> None:
    """Serve callbacks until Ctrl-C or SIGTERM, which is how such a node normally ends."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # a full collection of everything imported would take longer than a tick
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            executor.spin_once(POLL_TIME)


def stay_on_this_machine() -> None:
    """Hold discovery to this machine, whatever the shell has set up for a real arm."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for variable in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(variable, None)


def confined(node: Node, topic: str) -> str:
    """Under /sim even absolute names stay there, or a config could reach a real driver."""
    return topic.lstrip("/") if node.get_namespace().split("/")[1] == "sim" else topic


def parameter(node: Node, name: str, default: object) -> Any:
    """A parameter, of whichever type the user typed."""
    descriptor = ParameterDescriptor(dynamic_typing=True, read_only=True)
    return node.declare_parameter(name, default, descriptor).value


def choice(node: Node, name: str, *choices: str) -> str:
    """A parameter that is one of these words. The first is its default."""
    value = str(parameter(node, name, choices[0])).lower()
    if value not in choices:
        raise InputError(f"{name}: give {' or '.join(choices)}.")
    return value


def switch(node: Node, name: str) -> bool:
    """A parameter that is off by default. A misspelt `dry_run` value must not mean off."""
    return choice(node, name, "false", "true") == "true"


def config_files(node: Node) -> list[Path]:
    """The `config` parameter: a file, several with colons between them, or a list."""
    value = parameter(node, "config", "")
    names = value if isinstance(value, list) else str(value).split(os.pathsep)
    return [Path(str(name)).expanduser() for name in names if name]


class Timeline:
    """Seconds since the node started. A float could not hold nanoseconds since 1970."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self.epoch: int = self._clock.now().nanoseconds

    def now(self) -> float:
        return float((self._clock.now().nanoseconds - self.epoch) / NANOSECONDS)

    def seconds(self, stamp: Any) -> float:
        return float((stamp.sec * NANOSECONDS + stamp.nanosec - self.epoch) / NANOSECONDS)

    def nanoseconds(self, seconds: float) -> int:
        return self.epoch + round(seconds * NANOSECONDS)


def set_time(stamp: Any, nanoseconds: int) -> None:
    """Fill in a Time or Duration message."""
    stamp.sec, stamp.nanosec = divmod(nanoseconds, NANOSECONDS)
