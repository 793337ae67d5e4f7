"""All that a node needs to run routines on a driver's topics."""

import gc
import math
import os
import signal
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from rl_robot.core.files import MEBIBYTE
from rl_robot.deploy.attempt_log import MAX_SIZE, MAX_UNWRITTEN, ROOM, AttemptLog
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.deploy.trace_messages import TraceEncoder
from rl_robot.ros.clocks import repeat, timeline_of
from rl_robot.ros.driver_link import DriverLink
from rl_robot.ros.process import confined, is_simulated, spin_until_stopped
from rl_robot.ros.status import Status

PRIORITY = 20  # below the 50 of ros2_control
STATUS_PERIOD = 0.25  # s
LONGEST_SILENCE = 2.0  # s without a callback, after which the process must have been frozen
BACKLOG_TIME = 1.0  # s after a pause, in which requests arrive that were sent during it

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
        self._timeline = timeline_of(node)
        self._was_paused, self._resumed_at = False, -math.inf
        self._awake_at = math.inf
        self._unsaved: dict[str, Callable[[], object]] = {}
        self.on_stop: Callable[[], None] = lambda: None  # also called while no routine runs
        self._status = Status(node, confined(node, "/diagnostics"), counted)
        self._encoder = TraceEncoder(supervisor.station.rig.chain.base, self._timeline)
        self.link = DriverLink(node, supervisor, self._timeline, log, self.now, self.fail)
        repeat(node, supervisor.station.rig.period, self._tick)
        repeat(node, STATUS_PERIOD, self._look_around, in_real_time=True)
        self.serve("stop", self.stop)

    def now(self) -> float:
        """A jump of the clock or a pause of the process is a fault, also between routines."""
        if time.monotonic() > self._awake_at + LONGEST_SILENCE:  # not every pause sends SIGCONT
            self._on_resume()
        self.note_awake()
        try:
            if self._was_paused:
                raise Fault("Missed a deadline: the node's process was paused.")
            return self._timeline.check()
        except Fault as fault:
            was_paused, self._was_paused = self._was_paused, False
            self.on_stop()
            self.fail(fault)
            if was_paused:  # saving the log may have outlasted the backlog's time
                self._resumed_at = time.monotonic()
        now = self._timeline.now()
        self._timeline.follow_jump()  # only now, so that the bag's times never go back
        return now

    def note_awake(self) -> None:
        """Call after slow work, which would otherwise be taken for a pause."""
        self._awake_at = time.monotonic()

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
        signal.signal(signal.SIGCONT, self._on_resume)
        self.report()
        try:
            spin_until_stopped(self._node)
        finally:
            if self._supervisor.is_running:
                self.fail(Fault("The node was shut down (Ctrl-C or a signal)."))
            self._end()  # in case the signal came just as a routine ended
            with suppress(Fault):  # which has been reported
                self._save_unsaved()

    def start(self, make_routine: Callable[[], Routine]) -> str:
        """Raises `Fault` to refuse, as `make_routine` may. That is not called while busy."""
        supervisor, station = self._supervisor, self._supervisor.station
        if supervisor.is_running:
            raise Fault(f"Busy: {station.state}. Call ~/stop first.")
        self.now()
        try:
            routine = make_routine()
            self._check_start(routine)
            self.link.controller.discover()
            supervisor.start(routine, self._timeline.now(), self.link.state())
        except Fault as fault:
            self.fail(fault)
            raise
        finally:
            self.link.controller.read_again()  # nothing moves until the answer has come
            self.note_awake()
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
            self._supervisor.station.reasons.clear()
            self._supervisor.stop()
            self._end()
        return "Stopped." if self._supervisor.is_dry else "Braking, then holding."

    def fail(self, fault: Fault) -> None:
        self._supervisor.stop(str(fault))
        self.report()
        self._end()

    def add_fault(self, fault: Fault) -> None:
        """One that comes after a routine has ended, and must not hide why it did."""
        self._supervisor.stop(f"{self._supervisor.fault} {fault}".lstrip())

    def save_log(self, *, is_hidden: bool = False) -> Path:
        """Write the last routine's bag, or raise `Fault`."""
        self.save("log", lambda: self._save_log(is_hidden))
        return Path(self._status.last_log)

    def save(self, what: str, write: Callable[[], object]) -> None:
        """If `write` fails this raises `Fault`, and no routine starts until it has succeeded."""
        try:
            write()
        except OSError as error:
            self._unsaved[what] = write
            raise Fault(
                f"The {what} could not be written to {self._log.folder}: {error.strerror}. "
                "Make room: it is kept in memory, and written at the next start or exit."
            ) from error
        finally:
            self.note_awake()
        self._unsaved.pop(what, None)

    def discard_log(self) -> None:
        self._unsaved.pop("log", None)
        self._log.discard()

    def report(self) -> None:
        reasons = self._supervisor.station.reasons
        self._record(self._status.topic, self._status.publish(*self._state(), reasons))

    def _on_resume(self, *_: object) -> None:
        self._was_paused, self._resumed_at = True, time.monotonic()

    def _save_log(self, is_hidden: bool) -> None:
        self._status.last_log = str(self._log.save(is_hidden=is_hidden))

    def _save_unsaved(self) -> None:
        for what, write in list(self._unsaved.items()):
            self.save(what, write)

    def _check_start(self, routine: Routine) -> None:
        if time.monotonic() < self._resumed_at + BACKLOG_TIME:
            raise Fault("The node's process was paused, so this start may be an old one.")
        self._save_unsaved()
        try:
            self._log.check_room()
        except OSError as error:
            room = f"{ROOM // MEBIBYTE} MiB in {self._log.folder}"
            raise Fault(f"The log needs {room}: {error.strerror}. Make room.") from error
        unknown_shape = self._supervisor.station.rig.unknown_shape
        if unknown_shape and routine.moves and not is_simulated(self._node):
            raise Fault(unknown_shape)

    def _look_around(self) -> None:
        self.now()
        if not self._supervisor.is_commanding:
            self.link.controller.discover()
        self.link.controller.poll()
        self.report()

    def _tick(self) -> None:
        supervisor = self._supervisor
        started, self.link.busy_time = time.perf_counter() - self.link.busy_time, 0.0
        now = self.now()
        self.link.controller.poll()
        link_state = self.link.state()
        if hold := supervisor.watch_braking(now, link_state):
            self.link.hold(hold)
        if not supervisor.is_running:
            return
        try:
            trajectory = supervisor.tick(now, link_state)
            if trajectory:
                self.link.send(trajectory)
                self._status.tick_times.append(time.perf_counter() - started)
        except Fault as fault:
            self.fail(fault)
            return
        self._record_trace()  # only now, so that the command does not wait for it
        if not supervisor.is_running:
            self._end()
        elif self._log.is_full:
            limits = f"{MAX_SIZE // MEBIBYTE} MiB, or {MAX_UNWRITTEN // MEBIBYTE} with a full disk"
            self.fail(Fault(f"The log reached its limit of {limits}."))
        elif self._status.is_news(*self._state()):
            self.report()

    def _end(self) -> None:
        if not self._log.is_open:
            return
        gc.enable()
        self._record_trace()
        self._status.update_timing()
        self.report()  # so that the bag holds the ending
        self._log.close()
        try:
            self._on_end()
        except Fault as fault:
            self.add_fault(fault)
        self.note_awake()
        self.report()

    def _state(self) -> tuple[str, str, str, list[str]]:
        station = self._supervisor.station
        return station.state, self._supervisor.fault, station.result, station.warnings

    def _record_trace(self) -> None:
        node = self._node.get_fully_qualified_name()
        now = self._timeline.nanoseconds(self._timeline.now())
        for topic, kind, data in self._encoder.drain(self._supervisor.station.trace):
            self._log.add(f"{node}/{topic}", kind, now, data)

    def _record(self, topic: str, message: String | DiagnosticArray) -> None:
        if self._log.is_open:
            now = self._timeline.nanoseconds(self._timeline.now())
            self._log.add(topic, type(message), now, serialize_message(message))
