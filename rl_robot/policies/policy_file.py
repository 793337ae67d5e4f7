"""The policy file: all that acting needs, in one versioned safetensors file."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rl_robot.core.arrays import Array
from rl_robot.core.config import validate
from rl_robot.core.deploy_settings import BallSensorSettings
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes, write_atomically
from rl_robot.core.packing import Header, pack, unpack
from rl_robot.core.settings import Settings
from rl_robot.policies.interface import Policy
from rl_robot.policies.kinds import KINDS
from rl_robot.tasks.problem import Problem, make_problem

if TYPE_CHECKING:
    from rl_robot.robots.rig import Rig

FILE_NAME = "policy.safetensors"
FORMAT, VERSION = "rl_robot.policy", 1
SIZE_LIMIT = 64 * MEBIBYTE


class StoredPolicy(NamedTuple):
    policy: Policy
    problem: Problem
    settings: Header  # which a config changes: the task's, and any sensor calibration

    @property
    def rig(self) -> "Rig":
        if self.problem.rig is None:
            raise InputError(f"This policy is for {self.settings['env']}, not for ball-in-cup.")
        return self.problem.rig


def save_policy(path: Path, policy: Policy, problem: Problem, settings: Settings) -> None:
    header: Header = {"format": FORMAT, "version": VERSION, "kind": policy.kind}
    arrays, rig, sensor = policy.arrays(), problem.rig, settings.ball_sensor
    if rig is None:
        header |= settings.model_dump(mode="json", include={"env", "gym"})
    else:
        header |= {"task": rig.task.model_dump(mode="json"), "urdf": rig.chain.urdf}
        arrays |= {"driven_joints": rig.action_map.driven, "coupling": rig.action_map.coupling}
        if any(sensor.position) or any(sensor.orientation) or sensor.delay:
            header["ball_sensor"] = sensor.model_dump(mode="json", exclude={"topic", "message"})
    write_atomically(path, pack(header, arrays))


def load_policy(path: Path | str) -> tuple[Policy, "Rig"]:
    """A ball-in-cup policy, and the rig that it was made for."""
    stored = read_policy(path)
    return stored.policy, stored.rig


def read_policy(path: Path | str) -> StoredPolicy:
    """From a policy file or a run folder."""
    path = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    data = read_bytes(path, SIZE_LIMIT)
    try:
        header, arrays = unpack(data)
        if header.get("format") != FORMAT:
            raise ValueError("it is of another kind")
        if header["version"] <= VERSION and header["kind"] in KINDS:
            policy = KINDS[header["kind"]].from_arrays(arrays)
            (problem, settings) = _task(header, arrays)
            if not problem.fits(policy.observation_size, policy.action_size):
                raise ValueError("its observations or actions are not this task's")
            return StoredPolicy(policy, problem, settings)
    except (ValueError, KeyError, TypeError, IndexError, OverflowError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path}: not a usable policy file: {reason}. Give a run folder or its {FILE_NAME}."
        ) from error
    raise InputError(f"{path}: a newer rl_robot wrote this policy. Upgrade rl_robot.")


def _task(header: Header, arrays: dict[str, Array]) -> tuple[Problem, Header]:
    if header.get("env"):
        values = {"env": header["env"], "gym": header["gym"]}
        return make_problem(validate(Settings, values)), values
    from rl_robot.tasks.rig_problem import RigProblem

    problem = RigProblem.stored(
        header["task"], header["urdf"], arrays["driven_joints"], arrays["coupling"]
    )
    sensor = dict(header.get("ball_sensor", {}))
    validate(BallSensorSettings, sensor)
    return problem, problem.rig.task.model_dump() | {"ball_sensor": sensor}
