"""What the tracker believed and the policy did during an attempt, for its log and its reasons."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record
from rl_robot.core.vectors import Vector
from rl_robot.deploy.joint_monitor import JointMonitor
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move
from rl_robot.deploy.reasons import Course
from rl_robot.policies.interface import Act
from rl_robot.tasks.tool_path import path_end

STEPS_KEPT, SIGHTINGS_KEPT = 500, 2400  # 10 s, so that a long attempt takes no more memory


class Belief(NamedTuple):
    """The tracker's ball at one time on the node's clock."""

    name: str  # "estimate" or "prediction"
    time: float
    position: list[float]
    velocity: list[float]
    variances: tuple[float, float]  # of each axis of those two, or zeros if unknown


class Decision(NamedTuple):
    observation: Array
    action: Array


class Trace:
    def __init__(self, joints: JointMonitor) -> None:
        self._joints = joints
        self.unlogged: deque[Belief | Decision] = deque(maxlen=STEPS_KEPT)
        self._sightings: deque[tuple[float, ...]] = deque(maxlen=SIGHTINGS_KEPT)
        self._tools: deque[tuple[float, ...]] = deque(maxlen=STEPS_KEPT)
        self._start = self._stray = 0.0

    def see(self, stamp: float, point: Vector) -> None:
        """The tracker took this sighting."""
        self._sightings.append((stamp, *point))

    def begin(self, motion: Motion, act: Act) -> Act:
        """Returns an `act` whose decisions are kept."""
        self._sightings.clear()
        self._tools.clear()
        self._start, self._stray = math.inf, 0.0

        def kept(observation: Array) -> Array:
            self._start, action = min(self._start, motion.now), act(observation)
            self.unlogged.append(Decision(observation.copy(), np.array(action, np.float32)))
            return action

        return kept

    def follow(self, motion: Motion, move: Move) -> Move:
        """The same move, with each of its steps kept."""
        while True:
            self._note(motion)
            if next(move, True):
                return
            yield

    def course(self, motion: Motion, end: float) -> Course:
        """`end` is when the outcome was settled."""
        poses, start = np.array(self._tools), min(self._start, end)
        rows = np.reshape(self._sightings, (-1, 4))
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        rows = rows[rows[:, 0] >= max(start, poses[0, 0])]
        stamps = rows[:, 0]
        tools = np.transpose([np.interp(stamps, poses[:, 0], each) for each in poses.T[1:]])
        lag = float(motion.controller.path.lag)
        return Course(stamps, rows[:, 1:], tools[:, :3], tools[:, 3:], start, end, lag, self._stray)

    def _note(self, motion: Motion) -> None:
        pose, path, tracker = motion.measured, motion.controller.path, motion.tracker
        self._tools.append((self._joints.stamp, *pose.tool.tolist(), *pose.normal.tolist()))
        self._stray = max(self._stray, math.hypot(*path.offset.tolist()))
        position, _, velocity = tracker.covariance.tolist()
        self._believe("estimate", motion.origin + tracker.time, tracker.ball, (position, velocity))
        self._believe("prediction", motion.origin + path_end(path), tracker.predicted, (0.0, 0.0))

    def _believe(self, name: str, time: float, ball: Record, spread: tuple[float, float]) -> None:
        state = ball.position.tolist(), ball.velocity.tolist()
        self.unlogged.append(Belief(name, time, *state, spread))
