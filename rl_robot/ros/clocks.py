"""A node's clocks."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from rl_robot.deploy.timeline import NANOSECONDS, Timeline


def timeline_of(node: Node) -> Timeline:
    clock = node.get_clock()
    steady = None if _is_on_sim_time(node) else time.monotonic_ns
    return Timeline(lambda: clock.now().nanoseconds, steady)


def repeat(
    node: Node, period: float, callback: Callable[[], None], *, in_real_time: bool = False
) -> None:
    """A timer that does not stall while the system's clock is set back, as a plain one would."""
    is_steady = in_real_time or not _is_on_sim_time(node)
    clock = Clock(clock_type=ClockType.STEADY_TIME) if is_steady else None
    node.create_timer(period, callback, clock=clock)


def set_time(stamp: Any, nanoseconds: int) -> None:
    """Fill in a Time or Duration message."""
    stamp.sec, stamp.nanosec = divmod(nanoseconds, NANOSECONDS)


def _is_on_sim_time(node: Node) -> bool:
    return bool(node.get_parameter("use_sim_time").value)
