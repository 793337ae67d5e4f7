"""policy_node: runs a policy on a driver's topics, behind the guards. It never imports PyTorch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from platformdirs import user_data_path
from rclpy.node import Node

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.core.files import write_atomically
from rl_robot.deploy.attempt import Attempt
from rl_robot.deploy.attempt_log import CALIBRATION_FILE, AttemptLog
from rl_robot.deploy.calibration import Calibration
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.rehearsal import Rehearsal
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.policies.compatibility import MismatchError, rig_for_policy
from rl_robot.policies.policy_file import read_policy
from rl_robot.ros.process import config_files, is_dry_run, path_parameter, run_node
from rl_robot.ros.routine_runner import RoutineRunner


def main() -> int:
    return run_node(lambda: Node("policy"), _serve)


def _serve(node: Node) -> int:
    Deployment(node).runner.spin()
    return 0


class Deployment:
    """Offers a policy's attempt and rehearsal, and the sensor's calibration, as services."""

    def __init__(self, node: Node) -> None:
        policy_path = path_parameter(node, "policy")
        if not policy_path:
            raise InputError("policy: give a run folder or a policy file.")
        stored = read_policy(policy_path)
        policy, trained = stored.policy, stored.rig
        files = config_files(node)
        settings = load_settings(files, base=stored.settings)
        self._refusal = ""
        try:
            rig = rig_for_policy(trained, settings.task_settings)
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

        self._log = AttemptLog(path_parameter(node, "log_dir") or _default_log_dir())
        counted = station.procedure.results
        self.runner = RoutineRunner(node, supervisor, self._log, self._save, counted)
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
        """The calibration first, since it is small and worth the most."""
        calibration, self._calibration = self._calibration, None
        try:
            if calibration and calibration.is_complete:
                self._save_calibration(calibration.config_text())
        except Fault as fault:
            self.runner.add_fault(fault)
        self.runner.save_log()

    def _save_calibration(self, text: str) -> None:
        path = self._log.bag / CALIBRATION_FILE

        def write() -> None:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, text.encode())

        self._station.result = f"calibrated: add this to the config: {text.strip()}"
        self.runner.save("calibration", write)
        self._station.result = f"calibrated: add {path} to the config"


def _default_log_dir() -> Path:
    try:
        return user_data_path("rl_robot") / "attempts"
    except RuntimeError as error:
        raise InputError("log_dir: this user has no home. Give a folder.") from error
