"""policy_node: runs a policy on a driver's topics, behind the guards. It never imports PyTorch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from platformdirs import user_data_path
from rclpy.node import Node

from rl_robot.core.config import load_settings
from rl_robot.core.errors import InputError
from rl_robot.deploy.attempt import Attempt
from rl_robot.deploy.attempt_log import AttemptLog
from rl_robot.deploy.calibration import Calibration
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.rehearsal import Rehearsal
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.policies.compatibility import MismatchError, rig_for_policy
from rl_robot.policies.policy_file import read_policy
from rl_robot.ros.process import config_files, is_dry_run, parameter, run_node
from rl_robot.ros.routine_runner import RoutineRunner

COUNTED = {"catches": "catch", "misses": "miss"}


def main() -> int:
    return run_node(lambda: Node("policy"), _serve)


def _serve(node: Node) -> int:
    Deployment(node).runner.spin()
    return 0


class Deployment:
    """Offers a policy's attempt and rehearsal, and the sensor's calibration, as services."""

    def __init__(self, node: Node) -> None:
        policy_path = str(parameter(node, "policy", ""))
        if not policy_path:
            raise InputError("policy: give a run folder or a policy file.")
        stored = read_policy(Path(policy_path).expanduser())
        policy, trained = stored.policy, stored.rig
        files = config_files(node)
        settings = load_settings(files, base=stored.settings)
        self._refusal = ""
        try:
            rig = rig_for_policy(trained, settings.task)
        except MismatchError as error:  # the node stays up, to say why it will not start
            self._refusal = str(error)
            rig, settings = trained, load_settings(base=stored.settings)
        supervisor = Supervisor(settings, rig, is_dry=is_dry_run(node, files))
        supervisor.stop(self._refusal)
        self._station = station = supervisor.station
        self._calibration: Calibration | None = None
        routines: dict[str, Callable[[], Routine]] = {
            "start": partial(Attempt(station, policy).routine, is_dry=supervisor.is_dry),
            "rehearse": Rehearsal(station, policy).routine,
            "calibrate": self._calibrate,
        }

        log_dir = str(parameter(node, "log_dir", "")) or user_data_path("rl_robot") / "attempts"
        log = AttemptLog(Path(log_dir).expanduser())
        self.runner = RoutineRunner(node, supervisor, log, self._save, COUNTED)
        for service, make_routine in routines.items():
            self.runner.serve(service, partial(self._start, make_routine))

    def _start(self, make_routine: Callable[[], Routine]) -> str:
        if self._refusal:
            raise Fault(self._refusal)
        return self.runner.start(make_routine)

    def _calibrate(self) -> Routine:
        self._calibration = Calibration(self._station)
        return self._calibration.routine()

    def _save(self) -> None:
        calibration, self._calibration = self._calibration, None
        bag = self.runner.save_log()
        if calibration and calibration.is_complete:
            path = bag / "ball_sensor.yaml"
            try:
                calibration.save(path)
            except OSError as error:
                raise Fault(f"The calibration could not be written: {error}") from error
            self._station.result = f"calibrated: add {path} to the config"
