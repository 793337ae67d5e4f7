"""Moves other than a policy's. A move is a generator that commands one step, then yields."""

import math
from collections.abc import Iterator

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record
from rl_robot.core.vectors import load
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.motion import Motion
from rl_robot.robots.kinematics import motion_from_joint
from rl_robot.tasks.rig import Rig

Move = Iterator[None]

GENTLE_SHARE = 0.2  # of the acceleration limits
CRAMPED, CREEP = 0.02, 0.2  # m of free room, and the share of a path that is crept along from there


def brake(motion: Motion) -> Move:
    while motion.end_state()[1:].any():
        motion.accelerate(motion.brake_request)
        yield


def hold(motion: Motion, seconds: float) -> Move:
    for _ in range(math.ceil(seconds / motion.rig.period)):
        motion.accelerate(motion.brake_request)
        yield


def follow(motion: Motion, points: Array, purpose: str) -> Move:
    """From rest through (steps, joints) control points to rest, all checked before it moves."""
    start = motion.end_state()[0]
    padded = np.vstack([start, start, points, points[-1]])
    requests = np.diff(padded, 2, axis=0) / motion.rig.period**2
    if not motion.can_follow(requests, points[-1]):
        raise Fault(
            f"The path {purpose} is blocked by the table, a keep-out box, the arm or a joint limit."
        )
    for request in requests:
        motion.accelerate(request)
        yield
    yield from brake(motion)


def go_to(motion: Motion, goal: Array, top_speed: float, purpose: str) -> Move:
    """Along a straight line of joint positions, with a minimum-jerk profile."""
    yield from brake(motion)
    start, limits = motion.end_state()[0], motion.rig.record.limits
    distance, joints = np.abs(goal - start), len(goal)
    if distance.max() > 1e-9:
        speeds = np.minimum(top_speed, limits.velocity[:joints] / 2)
        accelerations = GENTLE_SHARE * limits.acceleration[:joints]
        duration = minimum_jerk_time(distance, speeds, accelerations)
        profile = _minimum_jerk(math.ceil(duration / motion.rig.period) + 1)
        try:
            yield from follow(motion, start + profile * (goal - start), purpose)
        except Fault:  # raised before it moves
            if motion.free_room() > CRAMPED:
                raise
            # Where the limiter stopped the arm, it lets only a slow motion leave.
            creep = CREEP * _minimum_jerk(2 * len(profile))
            profile = np.vstack([creep, CREEP + (1 - CREEP) * profile])
            yield from follow(motion, start + profile * (goal - start), purpose)


def minimum_jerk_time(distances: Array, speeds: Array, accelerations: Array) -> float:
    """The shortest in which such a move from rest to rest keeps each joint's limits."""
    # The profile peaks at 1.875 times the mean speed, and at 5.78 distances per duration².
    times = np.maximum(1.875 * distances / speeds, np.sqrt(5.78 * distances / accelerations))
    return float(times.max())


def _minimum_jerk(steps: int) -> Array:
    """(steps, 1) shares of the way, the last of them 1."""
    share = np.linspace(0, 1, steps + 1)[1:, None]
    return np.asarray(share**3 * (10 - 15 * share + 6 * share**2))


def tool_jacobian(rig: Rig, pose: Record) -> Array:
    """(3, moves): the tool's motion for a unit of each action that moves it."""
    joints = range(len(rig.home))
    columns = [motion_from_joint(rig.record.arm, pose, joint, load(pose.tool)) for joint in joints]
    return np.asarray(np.transpose(columns) @ rig.action_map.coupling[:, : len(rig.task.moves)])
