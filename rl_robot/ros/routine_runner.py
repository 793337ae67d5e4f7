"""All that a node needs to run routines on a driver's topics."""

import gc
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from rl_robot.core.files import MEBIBYTE
from rl_robot.deploy.attempt_log import MAX_SIZE, AttemptLog
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.ros.driver_link import DriverLink
from rl_robot.ros.process import Timeline, confined, spin_until_stopped
from rl_robot.ros.status import Status

PRIORITY = 20  # below the 50 of ros2_control
STATUS_PERIOD = 0.25  # s

Command = Callable[[], str]  # returns its answer, or raises `Fault` to refuse


class RoutineRunner:
    """Connects a supervisor to the driver, a timer, diagnostics and the log. It serves `~/stop`.

    `on_end` is called however a routine ends, with the log closed and not yet saved. No more
    commands follow, so it may take its time. A `Fault` that it raises is reported.
    """

    def __init__(
        self,
        node: Node,
        supervisor: Supervisor,
        log: AttemptLog,
        on_end: Callable[[], None],
        counted: Mapping[str, str],
    ) -> None:
        self._node, self._supervisor, self._log, self._on_end = node, supervisor, log, on_end
        self._timeline = Timeline(node)
        self.now = self._timeline.now
        self.on_stop: Callable[[], None] = lambda: None  # also called while no routine runs
        self._status = Status(node, confined(node, "/diagnostics"), counted)
        self.link = DriverLink(node, supervisor, self._timeline, log, self.fail)
        node.create_timer(supervisor.station.rig.period, self._tick)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(STATUS_PERIOD, self.report, clock=steady)
        self.serve("stop", self.stop)

    def serve(self, name: str, command: Command) -> None:
        """Offer a command as the service `~/name`."""

        def answer(_: Any, response: Any) -> Any:
            try:
                response.message, response.success = command(), True
            except Fault as refusal:
                response.message = str(refusal)
            return response

        self._node.create_service(Trigger, f"~/{name}", answer)

    def press(self, buttons: Iterable[str], commands: Mapping[str, Command]) -> None:
        """Run the commands of these gamepad buttons, and log their answers."""
        for name in buttons:
            if name in commands:
                try:
                    self._node.get_logger().info(commands[name]())
                except Fault as refusal:
                    self._node.get_logger().warning(str(refusal))

    def spin(self) -> None:
        """Run until Ctrl-C or SIGTERM, which ends a routine as a fault does."""
        # Or the receivers that a command wakes take the core in mid-tick. New threads go without.
        policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
        try:
            os.sched_setscheduler(0, policy, os.sched_param(PRIORITY))
        except PermissionError:
            self._node.get_logger().warning(
                f"Real-time priority is not allowed. Raise `ulimit -r` to {PRIORITY}."
            )
        self.report()
        try:
            spin_until_stopped(self._node)
        finally:
            if self._supervisor.is_running:
                self.fail(Fault("The node was shut down (Ctrl-C or a signal)."))
            self._end()  # in case the signal came just as a routine ended

    def start(self, make_routine: Callable[[], Routine]) -> str:
        """Raises `Fault` to refuse, as `make_routine` may. That is not called while busy."""
        supervisor, station = self._supervisor, self._supervisor.station
        if supervisor.is_running:
            raise Fault(f"Busy: {station.state}. Call ~/stop first.")
        try:
            routine, self._link_state = make_routine(), self.link.state()
            supervisor.start(routine, self._timeline.now(), self._link_state)
        except Fault as fault:
            self.fail(fault)
            raise
        self._log.open(routine.name)
        gc.disable()  # a collection can outlast a tick
        settings = String(data=station.settings.model_dump_json())
        self._record(self._node.resolve_topic_name("~/settings"), settings)
        self.report()
        return f"Started the {routine.name}."

    def stop(self) -> str:
        self.on_stop()
        if self._supervisor.is_running:
            self._supervisor.station.result = "stopped"
            self._supervisor.stop()
            self._end()
        return "Stopped." if self._supervisor.is_dry else "Braking, then holding."

    def fail(self, fault: Fault) -> None:
        self._supervisor.stop(str(fault))
        self.report()
        self._end()

    def save_log(self, *, is_hidden: bool = False) -> Path:
        """Write the last routine's bag, or raise `Fault`."""
        try:
            path = self._log.save(is_hidden=is_hidden)
        except OSError as error:
            raise Fault(f"The log could not be written: {error}") from error
        self._status.last_log = str(path)
        return path

    def report(self) -> None:
        self._record(self._status.topic, self._status.publish(*self._state()))

    def _tick(self) -> None:
        supervisor = self._supervisor
        started, self.link.busy_time = time.perf_counter() - self.link.busy_time, 0.0
        if not supervisor.is_running:
            return
        try:
            trajectory = supervisor.tick(self._timeline.now(), self._link_state)
            if trajectory:
                self.link.send(trajectory)
                self._status.tick_times.append(time.perf_counter() - started)
        except Fault as fault:
            self.fail(fault)
            return
        self._link_state = self.link.state()  # after the command, which need not wait for it
        if not supervisor.is_running:
            self._end()
        elif self._log.is_full:
            self.fail(Fault(f"The log reached its limit of {MAX_SIZE // MEBIBYTE} MiB."))
        elif self._status.is_news(*self._state()):
            self.report()

    def _end(self) -> None:
        if not self._log.is_open:
            return
        gc.enable()
        self._status.update_timing()
        self.report()  # so that the bag holds the ending
        self._log.close()
        try:
            self._on_end()
        except Fault as fault:
            self._supervisor.stop(str(fault))
        self.report()

    def _state(self) -> tuple[str, str, str, list[str]]:
        station = self._supervisor.station
        return station.state, self._supervisor.fault, station.result, station.warnings

    def _record(self, topic: str, message: String | DiagnosticArray) -> None:
        if self._log.is_open:
            now = self._timeline.nanoseconds(self._timeline.now())
            self._log.add(topic, type(message), now, serialize_message(message))
