"""The cup's path for recorded joints, and the driven joints that give the same path."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, new_record
from rl_robot.core.vectors import Vector, along, clip, cross, dot, load, norm, store, subtract
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.kinematics import POSE, forward_kinematics, motion_from_joint
from rl_robot.tasks.rig import Rig

NEWTON_STEPS = 8
LONGEST_NEWTON_STEP = 0.05  # rad; keeps the elbow from flipping where a target is out of reach
CLOSE_ENOUGH = 1e-8  # m; errors are differentiated twice


def tool_poses(rig: Rig, positions: Array) -> tuple[Array, Array]:
    """The cup's floor and opening, each (samples, 3), for (samples, joints) positions."""
    cups, openings = np.empty((2, len(positions), 3))
    _place_cups(rig.record, np.array(positions, float, order="C"), new_record(POSE), cups, openings)
    return cups, openings


def driven_positions(rig: Rig, cups: Array) -> Array:
    """(samples, joints) that lead the cup along a path from home, coupled as a policy's are."""
    positions = np.empty((len(cups), len(rig.home)))
    _follow_cups(rig.record, cups, new_record(POSE), rig.home.copy(), positions)
    return positions


@kernel
def _place_cups(rig: Record, positions: Array, pose: Record, cups: Array, openings: Array) -> None:
    for sample in range(len(positions)):
        forward_kinematics(rig.arm, positions[sample], pose)
        store(cups[sample], load(pose.tool))
        store(openings[sample], load(pose.normal))


@kernel
def _follow_cups(rig: Record, cups: Array, pose: Record, guess: Array, positions: Array) -> None:
    """Newton's method, with each sample starting from the one before."""
    for sample in range(len(cups)):
        for _ in range(NEWTON_STEPS):
            forward_kinematics(rig.arm, guess, pose)
            error = subtract(load(cups[sample]), load(pose.tool))
            if norm(error) < CLOSE_ENOUGH:
                break
            a, b, c = _motion(rig, pose, 0), _motion(rig, pose, 1), _motion(rig, pose, 2)
            inverse, volume = (cross(b, c), cross(c, a), cross(a, b)), dot(a, cross(b, c))
            for action in range(ACTIONS):
                step = dot(inverse[action], error) * volume / (volume**2 + 1e-10)
                step = clip(step, -LONGEST_NEWTON_STEP, LONGEST_NEWTON_STEP)
                for joint in range(len(guess)):
                    guess[joint] += rig.actions.coupling[joint, action] * step
        for joint in range(len(guess)):
            positions[sample, joint] = guess[joint]


@helper
def _motion(rig: Record, pose: Record, action: int) -> Vector:
    """The cup's velocity for unit speed of a driven joint, with its followers."""
    total = (0.0, 0.0, 0.0)
    for joint in range(rig.arm.joints):
        motion = motion_from_joint(rig.arm, pose, joint, load(pose.tool))
        total = along(total, motion, rig.actions.coupling[joint, action])
    return total
