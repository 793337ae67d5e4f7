"""A node's state, on /diagnostics and in the log."""

from collections import Counter, deque
from collections.abc import Mapping

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from rl_robot.deploy.reasons import Reason

TICKS_KEPT = 100_000


class Status:
    def __init__(self, node: Node, topic: str, counted: Mapping[str, str]) -> None:
        """`counted` maps a key of the diagnostics to the result that it counts."""
        self._counted = counted
        self._node, self._publisher = node, node.create_publisher(DiagnosticArray, topic, 10)
        self.topic: str = node.resolve_topic_name(topic)
        self.tick_times: deque[float] = deque(maxlen=TICKS_KEPT)  # s
        self.results: Counter[str] = Counter()
        self.last_fault = self.last_log = ""
        self._timing = {"tick_p99_ms": "", "tick_max_ms": ""}
        self._shown: tuple[str, str, str, list[str]] = "", "", "", []

    def is_news(self, state: str, fault: str, result: str, warnings: list[str]) -> bool:
        return (state, fault, result, warnings) != self._shown

    def update_timing(self) -> None:
        """Too slow for a tick, so call it at rest."""
        if self.tick_times:
            figures = 1000 * np.percentile(self.tick_times, [99, 100])
            self._timing = {
                name: f"{ms:.3f}" for name, ms in zip(self._timing, figures, strict=True)
            }

    def publish(
        self, state: str, fault: str, result: str, warnings: list[str], reasons: list[Reason]
    ) -> DiagnosticArray:
        """Also logs what is new. The `reasons` come with their result."""
        logger, reason = self._node.get_logger(), " ".join(each.text for each in reasons)
        (old_state, old_fault, old_result, old_warnings) = self._shown
        for warning in warnings:
            if warning not in old_warnings:
                logger.warning(warning)
        if fault and fault != old_fault:
            logger.error(fault)
        if result and result != old_result:
            logger.info(f"Result: {result}")
            self.results[result] += 1
            if reason:
                logger.info(f"Reason: {reason}")
        if state != old_state:
            logger.info(f"State: {state}")
        self._shown = state, fault, result, warnings.copy()
        self.last_fault = fault or self.last_fault

        values = {
            "state": state,
            "result": result,
            "causes": ", ".join(each.cause for each in reasons),
            "reason": reason,
            "last_fault": self.last_fault,
            "warnings": " ".join(warnings),
            **{key: str(self.results[each]) for key, each in self._counted.items()},
            "last_log": self.last_log,
            **self._timing,
        }
        calm_level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if fault else calm_level,
            name=self._node.get_fully_qualified_name(),
            message=": ".join(filter(None, (state, fault or result, reason, values["warnings"]))),
            hardware_id="rl_robot",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
        return message
