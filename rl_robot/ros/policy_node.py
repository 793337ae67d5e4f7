"""policy_node: runs a policy on a driver's topics, behind the guards. It never imports PyTorch."""

import gc
import os
import time
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from diagnostic_msgs.msg import DiagnosticArray
from platformdirs import user_data_path
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from rl_robot.core.config import load_settings
from rl_robot.core.errors import InputError
from rl_robot.core.files import write_atomically
from rl_robot.deploy.attempt_log import AttemptLog
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.policies.compatibility import configured_rig, rig_for_policy
from rl_robot.policies.policy_file import load_policy
from rl_robot.ros.driver_link import DriverLink
from rl_robot.ros.process import (
    Timeline,
    config_files,
    parameter,
    run_node,
    spin_until_stopped,
    switch,
)
from rl_robot.ros.status import Status

ROUTINES = {"start": "attempt", "rehearse": "rehearsal", "calibrate": "calibration"}
PRIORITY = 20  # below the 50 of ros2_control
STATUS_PERIOD = 0.25  # s


def main() -> int:
    return run_node(lambda: Node("policy"), _serve)


def _serve(node: Node) -> int:
    deployment = Deployment(node)
    try:  # or the receivers that a command wakes take the core in mid-tick
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(PRIORITY))
    except PermissionError:
        node.get_logger().warning("Real-time priority is not allowed. Raise `ulimit -r` to 20.")
    try:
        spin_until_stopped(node)
    finally:
        deployment.shut_down()
    return 0


class Deployment:
    """Connects a supervisor to services, a timer, diagnostics and the log."""

    def __init__(self, node: Node) -> None:
        self._node, self._timeline = node, Timeline(node)
        policy_path = str(parameter(node, "policy", ""))
        if not policy_path:
            raise InputError("policy: give a run folder or a policy file.")
        policy, trained = load_policy(Path(policy_path).expanduser())
        self._settings = load_settings(config_files(node), base=trained.task.model_dump())
        self._refusal = ""
        actual = configured_rig(trained, self._settings.task)
        try:
            rig, settings = rig_for_policy(trained, actual), self._settings
        except InputError as error:  # the node stays up, to say why it will not start
            self._refusal = str(error)
            rig, settings = trained, load_settings(base=trained.task.model_dump())
        self._supervisor = Supervisor(settings, rig, policy, is_dry=switch(node, "dry_run"))
        self._supervisor.stop(self._refusal)

        log_dir = str(parameter(node, "log_dir", "")) or user_data_path("rl_robot") / "attempts"
        self._log = AttemptLog(Path(log_dir).expanduser())
        # Under /sim even absolute names stay there, or a config could reach a real driver.
        is_simulated = node.get_namespace().split("/")[1] == "sim"

        def topic_of(name: str) -> str:
            return name.lstrip("/") if is_simulated else name

        self._status = Status(node, topic_of("/diagnostics"))
        self._link = DriverLink(
            node, self._supervisor, self._timeline, self._log, topic_of, self._fail
        )
        node.create_timer(rig.period, self._tick)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(STATUS_PERIOD, self._report, clock=steady)
        for service, routine in ROUTINES.items():
            node.create_service(Trigger, f"~/{service}", partial(self._start, routine))
        node.create_service(Trigger, "~/stop", self._stop)
        self._report()

    def shut_down(self) -> None:
        if self._supervisor.is_running:
            self._fail(Fault("The node was shut down (Ctrl-C or a signal). The arm brakes."))

    def _start(self, routine: str, _: Any, response: Any) -> Any:
        supervisor = self._supervisor
        if supervisor.is_running:
            response.message = f"Busy: {supervisor.station.state}. Call ~/stop first."
            return response
        try:
            if self._refusal:
                raise Fault(self._refusal)
            self._link_state = self._link.state()
            supervisor.start(routine, self._timeline.now(), self._link_state)
        except Fault as fault:
            self._fail(fault)
            response.message = str(fault)
            return response
        self._log.open(routine)
        gc.disable()  # a collection can outlast a tick
        settings = String(data=self._settings.model_dump_json())
        self._record(self._node.resolve_topic_name("~/settings"), String, settings)
        self._report()
        response.success, response.message = True, f"Started the {routine}."
        return response

    def _stop(self, _: Any, response: Any) -> Any:
        if self._supervisor.is_running:
            self._supervisor.station.result = "stopped"
            self._supervisor.stop()
            self._finish()
        response.success, response.message = True, "Braking, then holding."
        return response

    def _tick(self) -> None:
        supervisor = self._supervisor
        started, self._link.busy_time = time.perf_counter() - self._link.busy_time, 0.0
        if not supervisor.is_running:
            return
        try:
            trajectory = supervisor.tick(self._timeline.now(), self._link_state)
            if trajectory:
                self._link.send(trajectory)
                self._status.tick_times.append(time.perf_counter() - started)
        except Fault as fault:
            self._fail(fault)
            return
        self._link_state = self._link.state()  # after the command, which need not wait for it
        if not supervisor.is_running:
            self._finish()
        elif self._status.is_news(*self._state()):
            self._report()

    def _fail(self, fault: Fault) -> None:
        self._supervisor.stop(str(fault))
        self._report()
        self._finish()

    def _finish(self) -> None:
        """Save the log. No more commands follow, so this may take its time."""
        if not self._log.is_open:
            return
        supervisor, calibration = self._supervisor, self._supervisor.calibration
        gc.enable()
        self._status.update_timing()
        self._report()  # so that the bag holds the ending
        try:
            self._status.last_log = str(self._log.save())
            if calibration and calibration.is_complete:
                path = Path(self._status.last_log, "ball_sensor.yaml")
                found = {"ball_sensor": calibration.solve()}
                write_atomically(path, yaml.safe_dump(found, default_flow_style=None).encode())
                supervisor.station.result = f"calibrated: add {path} to the config"
        except Fault as fault:
            supervisor.stop(str(fault))
        except OSError as error:
            supervisor.stop(f"The log could not be written: {error}")
        self._report()

    def _state(self) -> tuple[str, str, str, list[str]]:
        station = self._supervisor.station
        return station.state, self._supervisor.fault, station.result, station.warnings

    def _report(self) -> None:
        self._record(self._status.topic, DiagnosticArray, self._status.publish(*self._state()))

    def _record(self, topic: str, kind: type, message: Any) -> None:
        if self._log.is_open:
            now = self._timeline.nanoseconds(self._timeline.now())
            self._log.add(topic, kind, now, serialize_message(message))
