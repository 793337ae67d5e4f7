"""The policy file: all that acting needs, in one versioned safetensors file."""

from pathlib import Path

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.config import validate
from rl_robot.core.deploy_settings import BallSensorSettings
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes, write_atomically
from rl_robot.core.packing import Header, pack, unpack
from rl_robot.core.task_settings import TaskSettings
from rl_robot.policies.interface import Policy
from rl_robot.policies.kinds import KINDS
from rl_robot.robots.action_map import ACTIONS, ActionMap
from rl_robot.robots.rig import Rig
from rl_robot.robots.urdf import parse_chain
from rl_robot.tasks.observation import OBSERVATION_SIZE

FILE_NAME = "policy.safetensors"
FORMAT, VERSION = "rl_robot.policy", 1
SIZE_LIMIT = 64 * MEBIBYTE


def save_policy(
    path: Path, policy: Policy, rig: Rig, sensor: BallSensorSettings | None = None
) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "kind": policy.kind,
        "task": rig.task.model_dump(mode="json"),
        "urdf": rig.chain.urdf,
    }
    if sensor and (any(sensor.position) or any(sensor.orientation) or sensor.delay):
        header["ball_sensor"] = sensor.model_dump(mode="json", exclude={"topic", "message"})
    action_map = {"driven_joints": rig.action_map.driven, "coupling": rig.action_map.coupling}
    write_atomically(path, pack(header, policy.arrays() | action_map))


def load_policy(path: Path | str) -> tuple[Policy, Rig]:
    """Read a policy, and the rig that it was made for, from a policy file or a run folder."""
    return load_with_settings(path)[:2]


def load_with_settings(path: Path | str) -> tuple[Policy, Rig, Header]:
    """Also the settings that a deployment starts from: the task, and any sensor calibration."""
    path = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    data = read_bytes(path, SIZE_LIMIT)
    try:
        header, arrays = unpack(data)
        if header.get("format") != FORMAT:
            raise ValueError("it is of another kind")
        if header["version"] <= VERSION and header["kind"] in KINDS:
            rig, sensor = _read_rig(header, arrays), dict(header.get("ball_sensor", {}))
            return (
                _read_policy(header, arrays),
                rig,
                rig.task.model_dump() | {"ball_sensor": sensor},
            )
    except (ValueError, KeyError, TypeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path}: not a usable policy file: {reason}. Give a run folder or its {FILE_NAME}."
        ) from error
    raise InputError(f"{path}: a newer rl_robot wrote this policy. Upgrade rl_robot.")


def _read_policy(header: Header, arrays: dict[str, Array]) -> Policy:
    policy = KINDS[header["kind"]].from_arrays(arrays)
    if (policy.observation_size, policy.action_size) != (OBSERVATION_SIZE, ACTIONS):
        raise ValueError("its observations or actions are not this task's")
    return policy


def _read_rig(header: Header, arrays: dict[str, Array]) -> Rig:
    task = validate(TaskSettings, header["task"])
    chain = parse_chain(header["urdf"], task.rig.arm.base, task.rig.arm.flange, "its URDF")
    driven, coupling = arrays["driven_joints"], arrays["coupling"]
    joints = len(chain.joints)
    has_shapes = (driven.shape, coupling.shape) == ((ACTIONS,), (joints, ACTIONS))
    if not (has_shapes and np.isin(driven, range(joints)).all() and np.isfinite(coupling).all()):
        raise ValueError("its action map does not fit its arm")
    return Rig(task, chain, ActionMap(driven.astype(int), coupling))
