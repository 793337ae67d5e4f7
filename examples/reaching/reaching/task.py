"""A second task for the arm: bring the cup to a random point, and keep it there."""

from typing import Any

import gymnasium
import numpy as np

from rl_robot.config.loader import validate
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import boxed, new_record
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.audit import count_violations, interpolate_waypoints
from rl_robot.robots.kinematics import pose_at
from rl_robot.tasks.controller import CONTROLLER, act_boxed, start_controller
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings

HOLD = 3  # control steps for which an action lasts
TOP_SPEED = 1.0  # rad/s, that an action of 1 asks for
GOAL_SWING = 0.25  # rad of each driven joint from home, within which goals lie
NEAR = 0.03  # m from the goal, which counts as success
LENGTH_UNIT = 0.1  # m, so that observations and rewards are of order one


class Reach(gymnasium.Env[Array, Array]):
    """Actions are speeds of the three driven joints, which go through ball-in-cup's limiter.

    An observation is the driven joints' offsets and speeds, and the way from cup to goal.
    There is no physics: the arm follows its command exactly.
    """

    max_episode_steps = 25

    def __init__(self, arm: str = "panda") -> None:
        self.rig = Rig(validate(TaskSettings, {"rig": {"arm": arm}}))
        self.action_space = gymnasium.spaces.Box(-1, 1, (ACTIONS,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            -np.inf, np.inf, (2 * ACTIONS + 3,), np.float32
        )
        self._driven = self.rig.action_map.driven
        self._most_change = (
            HOLD * self.rig.period * self.rig.record.limits.acceleration[self._driven]
        )
        self._controller = new_record(CONTROLLER)
        # Views, which the kernels write to.
        self._records = boxed(self._controller), boxed(self.rig.record)
        self._waypoint = self._controller.waypoint[:, : len(self.rig.home)]
        self._cup = self._controller.pose.cup

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        rig, swing = self.rig, self.np_random.uniform(-GOAL_SWING, GOAL_SWING, ACTIONS)
        self.goal = pose_at(rig.record.arm, rig.home + rig.action_map.coupling @ swing).cup
        start_controller(self._controller, rig.record, rig.home)
        self._waypoints = [self._waypoint.copy()]
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        change = TOP_SPEED * np.clip(action, -1, 1) - self._waypoint[1, self._driven]
        accelerations = (change / self._most_change).astype(np.float32)  # as shares of the limits
        for _ in range(HOLD):
            act_boxed(*self._records, accelerations)
            self._waypoints.append(self._waypoint.copy())
        distance = float(np.linalg.norm(self.goal - self._cup))
        info: dict[str, Any] = {"is_success": distance < NEAR, "distance": distance}
        is_over = len(self._waypoints) > HOLD * self.max_episode_steps
        if is_over:
            positions = interpolate_waypoints(np.array(self._waypoints), self.rig.period)
            info["limit_violations"] = count_violations(positions, self.rig.limits)
        return self._observe(), -distance / LENGTH_UNIT, False, is_over, info

    def _observe(self) -> Array:
        driven, (positions, speeds, _) = self._driven, self._waypoint
        offsets, way = positions - self.rig.home, (self.goal - self._cup) / LENGTH_UNIT
        return np.concatenate([offsets[driven], speeds[driven], way], dtype=np.float32)
