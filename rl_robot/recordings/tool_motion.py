"""The tool's path for recorded joints, and the driven joints that give the same path."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, new_record
from rl_robot.core.vectors import load, store
from rl_robot.robots.kinematics import POSE
from rl_robot.tasks.controller import place_tool
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.rig import Rig

NEWTON_STEPS = 60
LONGEST_NEWTON_STEP = 0.05  # rad; keeps the elbow from flipping where a target is out of reach
CLOSE_ENOUGH = 1e-8  # rad; errors are differentiated twice
NUDGE = 1e-6  # rad, for slopes


def tool_states(rig: Rig, waypoints: Array) -> Array:
    """(samples, 3, 3), each a `Tool`, for rows of joint positions and velocities."""
    tools = np.empty((len(waypoints), 3, 3))
    _place_tools(rig.record, np.array(waypoints, float, order="C"), new_record(POSE), tools)
    return tools


def tool_poses(rig: Rig, positions: Array) -> tuple[Array, Array]:
    """The tool's position and normal, each (samples, 3), for (samples, joints) positions."""
    tools = tool_states(rig, np.stack([positions, 0 * positions], axis=1))
    return tools[:, 0], tools[:, 2]


def driven_positions(rig: Rig, points: Array, normals: Array | None = None) -> Array:
    """(samples, joints) that put the tool there, coupled as a policy's are, by Newton's method.

    Only the task's `moves` and `tilts` are matched.
    """
    task, coupling = rig.task, rig.action_map.coupling
    matched = [*map("xyz".index, task.moves), *(3 + "yx".index(axis) for axis in task.tilts)]
    upright = np.broadcast_to(rig.home_pose.normal, points.shape)
    wanted = np.hstack([points, upright if normals is None else normals])

    def errors(shift: Array | float) -> Array:
        poses = np.hstack(tool_poses(rig, positions[rows] + shift))
        return np.asarray((wanted[rows] - poses)[:, matched, None])

    positions, rows = np.tile(rig.home, (len(points), 1)), np.arange(len(points))
    for _ in range(NEWTON_STEPS):
        left = errors(0.0)
        slopes = np.dstack([left - errors(NUDGE * each) for each in coupling.T]) / NUDGE
        steps = np.linalg.solve(slopes, left)[:, :, 0]
        positions[rows] += steps.clip(-LONGEST_NEWTON_STEP, LONGEST_NEWTON_STEP) @ coupling.T
        if not len(rows := rows[np.abs(steps).max(axis=1) > CLOSE_ENOUGH]):
            break
    return positions


@helper
def load_tool(rows: Array) -> Tool:
    return Tool(load(rows[0]), load(rows[1]), load(rows[2]))


@kernel
def _place_tools(rig: Record, waypoints: Array, pose: Record, tools: Array) -> None:
    for sample in range(len(waypoints)):
        tool = place_tool(rig, waypoints[sample], pose)
        for row in range(3):
            store(tools[sample, row], tool[row])
