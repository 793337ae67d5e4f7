"""The policy file: all that acting needs, in one versioned safetensors file."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.file_formats import POLICY
from rl_robot.core.migration import upgrade_policy
from rl_robot.core.packing import Header, Message
from rl_robot.deploy.settings import BallSensorSettings
from rl_robot.policies.interface import Policy
from rl_robot.policies.kinds import KINDS
from rl_robot.problems.factory import described_problem
from rl_robot.problems.problem import Problem

if TYPE_CHECKING:
    from rl_robot.tasks.rig import Rig

FILE_NAME = "policy.safetensors"


class StoredPolicy(NamedTuple):
    policy: Policy
    problem: Problem
    settings: Header  # which a config changes: the task's, and any sensor calibration

    @property
    def rig(self) -> "Rig":
        if self.problem.rig is None:
            raise InputError(f"This policy is for {self.settings['env']}, not for an arm task.")
        return self.problem.rig


def save_policy(path: Path, policy: Policy, problem: Problem, settings: Settings) -> None:
    (header, arrays), sensor = problem.description(), settings.ball_sensor
    if problem.rig and (any(sensor.position) or any(sensor.orientation) or sensor.delay):
        header["ball_sensor"] = sensor.model_dump(mode="json", exclude={"topic", "message"})
    POLICY.write(path, Message({"kind": policy.kind} | header, policy.arrays() | arrays))


def read_policy(path: Path | str) -> StoredPolicy:
    """From a policy file or a run folder."""
    return POLICY.read(Path(path, FILE_NAME) if Path(path).is_dir() else Path(path), _decode)


def _decode(content: Message) -> StoredPolicy:
    header, arrays = content
    if header["kind"] not in KINDS:
        raise ValueError("its kind of policy is unknown, and may need a newer rl_robot")
    policy = KINDS[header["kind"]].from_arrays(upgrade_policy(arrays))
    problem = described_problem(content)
    if not problem.fits(policy.observation_size, policy.action_size):
        raise ValueError("its observations or actions are not this task's")
    if problem.rig is None:
        return StoredPolicy(policy, problem, {"env": header["env"], "gym": header["gym"]})
    sensor = dict(header.get("ball_sensor", {}))
    validate(BallSensorSettings, sensor)
    return StoredPolicy(
        policy, problem, problem.rig.settings.model_dump() | {"ball_sensor": sensor}
    )
