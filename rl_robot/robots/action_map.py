"""From a policy's actions to accelerations of all joints.

Each action is the acceleration of one driven joint, as a share of its limit. The other joints
follow in fixed proportion. Under the first actions, the tool then moves and keeps its tilt. Any
others tilt it. All this comes from the arm's kinematics.
"""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, layout, new_record
from rl_robot.core.errors import InputError
from rl_robot.core.vectors import clip, load
from rl_robot.robots.command import newest_state
from rl_robot.robots.kinematics import MAX_JOINTS, PER_JOINT, motion_from_joint, pose_at
from rl_robot.robots.limiter import allowed_acceleration

AXES = "xyz"
SINGULAR = 0.001  # (m/rad)³ of tool motion, below which a triple has lost a direction
PROBE_ANGLE = 0.3  # rad of each driven joint, at which candidates' tilt is compared
TILT_TOLERANCE = 0.02  # rad; candidates this close to the least tilt count as equal
TILT_SHARE = 0.25  # of a joint's acceleration limit. It needs the rest to follow the others.
NEAR_AXIS = 0.05  # m; a joint that has the tool this near its axis is as good as any for tilting
RECOVERY_RATE = 10.0  # 1/s, at which a follower that a limit held back catches up


def action_map_layout(actions: int) -> np.dtype[Any]:
    return layout(
        driven=(int, (actions,)),
        coupling=(float, (MAX_JOINTS, actions)),
        reading=(float, (actions, actions)),  # from the driven joints to each action's own part
        velocity=(float, (actions,)),  # which counts as 1 (rad/s)
        acceleration=(float, (actions,)),  # likewise
        home=PER_JOINT,
        scales_together=bool,  # all joints, if one is at its limit, so that the direction holds
    )


@dataclass(frozen=True)
class ActionMap:
    """Joint positions are home + coupling @ (the actions' offsets from home)."""

    driven: Array  # (actions,) joint indices
    coupling: Array  # (joints, actions)

    def record(self, home: Array, limits: Record, tilts: int) -> Record:
        actions = len(self.driven)
        shares = np.where(np.arange(actions) < actions - tilts, 1.0, TILT_SHARE)
        return new_record(
            action_map_layout(actions),
            driven=self.driven,
            coupling=self.coupling,
            reading=np.linalg.inv(self.coupling[self.driven]).round(12),
            velocity=limits.velocity[self.driven],
            acceleration=shares * limits.acceleration[self.driven],
            home=home,
            scales_together=tilts > 0 or actions < len(AXES),
        )


def find_action_map(
    arm: Record, home: Array, max_acceleration: Array, moves: str = AXES, tilts: str = ""
) -> ActionMap:
    pose, joints = pose_at(arm, home), range(len(home))
    shift = np.array([motion_from_joint(arm, pose, joint, load(pose.tool)) for joint in joints]).T
    tilt = (np.cross(pose.axes, pose.normal) * (1 - arm.slides[:, None]))[: len(home)].T
    level = _level_motions(arm, home, max_acceleration, shift, tilt)
    driven, coupling = level.driven.tolist(), level.coupling
    if len(moves) < len(AXES):
        along_axes = coupling @ np.linalg.inv(shift @ coupling)[:, list(map(AXES.index, moves))]
        driven, coupling = _driven_by(along_axes, driven, max_acceleration)
    if tilts:
        # The joints that do it are those that move the tool least.
        weights = 1 / (NEAR_AXIS + np.linalg.norm(shift, axis=0)) ** 2
        weights[level.driven] = 0
        wanted = np.cross(np.eye(3)[list(map(AXES.index, tilts))], pose.normal).T
        turns = weights[:, None] * np.linalg.lstsq(tilt * weights, wanted, rcond=1e-4)[0]
        if np.abs(tilt @ turns - wanted).max() > 0.1:
            raise InputError(f"rig.arm.home: the wrist cannot tilt the tool about {tilts} there.")
        wrist, turns = _driven_by(turns, np.flatnonzero(weights).tolist(), max_acceleration)
        driven, coupling = driven + wrist, np.hstack([coupling, turns])
    return ActionMap(np.array(driven), coupling)


def _level_motions(
    arm: Record, home: Array, max_acceleration: Array, shift: Array, tilt: Array
) -> ActionMap:
    """Of the joint triples that tilt the tool least, the one that accelerates it best."""
    normal, joints = pose_at(arm, home).normal, range(len(home))
    corners = PROBE_ANGLE * np.array(list(product((-1, 1), repeat=3)))
    candidates = []
    for triple in combinations(joints, 3):
        driven, others = list(triple), [joint for joint in joints if joint not in triple]
        coupling = np.eye(len(home))[:, driven]
        coupling[others] = np.linalg.lstsq(tilt[:, others], -tilt[:, driven], rcond=0.01)[0]
        coupling = coupling.round(6) + 0.0  # so that joints which need not move stand still
        reach = coupling * max_acceleration[driven]
        overload = (np.abs(reach).sum(axis=1) / max_acceleration).max()
        volume = abs(np.linalg.det(shift @ reach / overload))  # (m/s²)³
        if abs(np.linalg.det(shift @ coupling)) > SINGULAR:
            normals = [pose_at(arm, home + coupling @ corner).normal for corner in corners]
            worst_tilt = np.linalg.norm(normals - normal, axis=1).max()
            candidates.append((worst_tilt, volume, ActionMap(np.array(driven), coupling)))
    if not candidates:
        raise InputError("rig.arm.home: the tool cannot move in every direction. Bend the elbow.")
    least_tilt = min(candidate[0] for candidate in candidates)
    upright = [candidate for candidate in candidates if candidate[0] < least_tilt + TILT_TOLERANCE]
    return max(upright, key=lambda candidate: candidate[1])[2]


def _driven_by(
    motions: Array, joints: list[int], max_acceleration: Array
) -> tuple[list[int], Array]:
    """Those of `joints` that these motions strain most, and the motions for a unit of each."""
    strain = motions / max_acceleration[:, None]
    choices = map(list, combinations(joints, motions.shape[1]))
    driven = max(choices, key=lambda rows: abs(np.linalg.det(strain[rows])))
    return driven, (motions @ np.linalg.inv(motions[driven])).round(6) + 0.0


@helper
def action_state(actions: Record, command: Record, axis: int) -> tuple[float, float, float]:
    """An action's offset from home, velocity and acceleration at the command's newest point."""
    offset = velocity = acceleration = 0.0
    for index in range(len(actions.driven)):
        share, joint = actions.reading[axis, index], actions.driven[index]
        if share != 0.0:
            state = newest_state(command, joint)
            offset += share * (state[0] - actions.home[joint])
            velocity, acceleration = velocity + share * state[1], acceleration + share * state[2]
    return offset, velocity, acceleration


@helper
def request_accelerations(rig: Record, command: Record, action: Array, request: Array) -> None:
    """Write the joint accelerations that an action asks for."""
    actions = rig.actions
    for joint in range(command.joints):
        position, velocity, _ = newest_state(command, joint)
        request[joint] = -_restoring(position - actions.home[joint], velocity)
    for axis in range(len(actions.driven)):
        offset, velocity, _ = action_state(actions, command, axis)
        wanted = clip(action[axis], -1.0, 1.0) * actions.acceleration[axis]
        # Followers match what the driven joint will really do. On its own row the terms cancel.
        lead = allowed_acceleration(rig.limits, command, actions.driven[axis], wanted)
        lead += _restoring(offset, velocity)
        for joint in range(command.joints):
            request[joint] += actions.coupling[joint, axis] * lead
    if actions.scales_together:
        overload = 1.0
        for joint in range(command.joints):
            overload = max(overload, abs(request[joint]) / rig.limits.acceleration[joint])
        for joint in range(command.joints):
            request[joint] /= overload


@helper
def _restoring(offset: float, velocity: float) -> float:
    """Critically damped feedback."""
    return RECOVERY_RATE * (RECOVERY_RATE * offset + 2 * velocity)
