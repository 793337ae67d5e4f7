"""From a policy's three actions to accelerations of all joints.

Each action is the acceleration of one driven joint, as a share of its limit. The other joints
follow in fixed proportion, so that the cup stays upright. Both come from the arm's kinematics.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, layout, new_record
from rl_robot.core.errors import InputError
from rl_robot.core.vectors import clip, load
from rl_robot.robots.command import newest_state
from rl_robot.robots.kinematics import MAX_JOINTS, PER_JOINT, motion_from_joint, pose_at
from rl_robot.robots.limiter import allowed_acceleration

ACTIONS = 3
SINGULAR = 0.001  # (m/rad)³ of cup motion, below which a triple has lost a direction
PROBE_SWING = 0.3  # rad of each driven joint, at which candidates' tilt is compared
TILT_TOLERANCE = 0.02  # rad; candidates this close to the least tilt count as equal
RECOVERY_RATE = 10.0  # 1/s, at which a follower that a limit held back catches up

ACTION_MAP = layout(driven=(int, ACTIONS), coupling=(float, (MAX_JOINTS, ACTIONS)), home=PER_JOINT)


@dataclass(frozen=True)
class ActionMap:
    """Joint positions are home + coupling @ (the driven joints' offsets from home)."""

    driven: Array  # (ACTIONS,) joint indices
    coupling: Array  # (joints, ACTIONS)

    def record(self, home: Array) -> Record:
        return new_record(ACTION_MAP, driven=self.driven, coupling=self.coupling, home=home)


def find_action_map(arm: Record, home: Array, max_acceleration: Array) -> ActionMap:
    """Of the joint triples that tilt the cup least, the one that accelerates it best."""
    pose, joints = pose_at(arm, home), range(len(home))
    shift = np.array([motion_from_joint(arm, pose, joint, load(pose.tool)) for joint in joints]).T
    tilt = (np.cross(pose.axes, pose.normal) * (1 - arm.slides[:, None]))[: len(home)].T
    corners = PROBE_SWING * np.array(list(product((-1, 1), repeat=ACTIONS)))
    candidates = []
    for triple in combinations(joints, ACTIONS):
        driven, others = list(triple), [joint for joint in joints if joint not in triple]
        coupling = np.eye(len(home))[:, driven]
        coupling[others] = np.linalg.lstsq(tilt[:, others], -tilt[:, driven], rcond=0.01)[0]
        coupling = coupling.round(6) + 0.0  # so that joints which need not move stand still
        reach = coupling * max_acceleration[driven]
        overload = (np.abs(reach).sum(axis=1) / max_acceleration).max()
        volume = abs(np.linalg.det(shift @ reach / overload))  # (m/s²)³
        if abs(np.linalg.det(shift @ coupling)) > SINGULAR:
            openings = [pose_at(arm, home + coupling @ corner).normal for corner in corners]
            worst_tilt = np.linalg.norm(openings - pose.normal, axis=1).max()
            candidates.append((worst_tilt, volume, ActionMap(np.array(driven), coupling)))
    if not candidates:
        raise InputError("rig.arm.home: the cup cannot move in every direction. Bend the elbow.")
    least_tilt = min(candidate[0] for candidate in candidates)
    upright = [candidate for candidate in candidates if candidate[0] < least_tilt + TILT_TOLERANCE]
    return max(upright, key=lambda candidate: candidate[1])[2]


@helper
def request_accelerations(rig: Record, command: Record, action: Array, request: Array) -> None:
    """Write the joint accelerations that an action asks for."""
    coupling, home = rig.actions.coupling, rig.actions.home
    for joint in range(command.joints):
        position, velocity, _ = newest_state(command, joint)
        request[joint] = -_restoring(position - home[joint], velocity)
    for index in range(ACTIONS):
        driven = rig.actions.driven[index]
        position, velocity, _ = newest_state(command, driven)
        wanted = clip(action[index], -1.0, 1.0) * rig.limits.acceleration[driven]
        # Followers match what the driven joint will really do. On its own row the terms cancel.
        lead = allowed_acceleration(rig.limits, command, driven, wanted)
        lead += _restoring(position - home[driven], velocity)
        for joint in range(command.joints):
            request[joint] += coupling[joint, index] * lead


@helper
def _restoring(offset: float, velocity: float) -> float:
    """Critically damped feedback."""
    return RECOVERY_RATE * (RECOVERY_RATE * offset + 2 * velocity)
