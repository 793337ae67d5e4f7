"""An arm task in PyBullet, as a Gymnasium environment."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from rl_robot.config.loader import validate
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import assign, boxed, kernel, new_record
from rl_robot.core.trees import merged
from rl_robot.core.vectors import Vector
from rl_robot.robots.audit import count_violations, interpolate_waypoints
from rl_robot.robots.kinematics import forward_kinematics
from rl_robot.robots.servo import advance_servo
from rl_robot.simulation.attempt import attempt_layout, is_timed_out, sense, start_attempt, witness
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.camera import photograph
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.controller import act_boxed
from rl_robot.tasks.layouts import OBSERVATION_BOUND
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.registry import DEFAULT_TASK
from rl_robot.tasks.rewards import EpisodeReward
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings

LONGEST_PHYSICS_STEP = 0.004  # s; a ball at 5 m/s then moves no more than its radius


class ArmEnv(gymnasium.Env[Array, Array]):
    """`task` is a rig, a name, or settings as in a config file for the task of this `name`.

    An episode terminates when the task's referee says so, or when the ball touches anything but
    the tool. Its last `info` adds `limit_violations`, and `waypoints`: the command for all joints.
    What is drawn, the servos and the physics may be those of an `actual` rig, unknown to the
    controller.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 50}  # noqa: RUF012

    def __init__(
        self,
        task: Rig | str | Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        physics_step: float = LONGEST_PHYSICS_STEP,
        name: str = DEFAULT_TASK,
        actual: Rig | None = None,
    ) -> None:
        if not isinstance(task, Rig):
            changes = {"task": task} if isinstance(task, str) else task or {}
            task = Rig(validate(TaskSettings, merged({"task": name}, changes)))
        self.rig, self._actual, self.render_mode = task, actual or task, render_mode
        self.metadata = {**self.metadata, "render_fps": task.settings.control.rate}
        self.action_space = gymnasium.spaces.Box(-1, 1, (task.action_size,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            -OBSERVATION_BOUND, OBSERVATION_BOUND, (task.observation_size,), np.float32
        )
        self._substeps = math.ceil(task.period / physics_step - 1e-9)
        self.attempt = attempt = new_record(attempt_layout(task.layouts))
        step = task.period / self._substeps
        self.world = BulletRig(self._actual, step, attempt.ball, gui=render_mode == "human")
        # Views, since looking up a record's field takes as long as a kernel call.
        joints = len(task.home)
        self._records = boxed(attempt), boxed(task.record), boxed(self._actual.record)
        self._controllers = boxed(attempt.controller)
        self._targets = attempt.servo.output[0, :joints]
        self._waypoint = attempt.controller.waypoint[:, :joints]
        self._is_running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        rig = self.rig
        self.conditions = draw_conditions(self._actual, self.np_random, 1)[0]
        assign(self.attempt.referee, new_record(rig.layouts.referee))
        start_attempt(self.attempt, rig.record, self.conditions)
        self.world.reset(rig.home)
        self._observation = np.empty(rig.observation_size, np.float32)
        sense(self.attempt, rig.record, self._observation)
        self._reward = EpisodeReward(rig)
        self._waypoints = [self._waypoint.copy()] * (rig.settings.control.lead_steps + 1)
        self._steps, self._is_running = 0, True
        return self._observation.copy(), {"is_success": False}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        rig, world, (attempts, rigs, actual) = self.rig, self.world, self._records
        action = np.array(action, np.float32).reshape(rig.action_size)
        act_boxed(self._controllers, rigs, action)
        self._waypoints.append(self._waypoint.copy())
        step = world.step_time
        for substep in range(1, self._substeps + 1):
            time = self._steps * rig.period + substep * step
            _drive(attempts, actual, time, step)
            world.step(self._targets)
            _witness(attempts, rigs, time, step, *world.tool)
        self._steps += 1
        before, self._observation = self._observation, np.empty_like(self._observation)
        miss, is_over, is_late = _finish_step(
            attempts, rigs, world.joint_positions(), self._observation
        )

        terminated = is_over or world.ball_touched
        truncated = not terminated and (is_late or self._steps >= rig.episode_steps)
        info: dict[str, Any] = {"is_success": False}
        if terminated or truncated:
            self._is_running = False
            info = self._verdict()
        reward = self._reward(
            before, action, self._observation, miss, info["is_success"], terminated
        )
        return self._observation.copy(), reward, terminated, truncated, info

    def render(self) -> Any:
        return photograph(self.world) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self.world.close()

    def _verdict(self) -> dict[str, Any]:
        waypoints = np.array(self._waypoints)
        positions = interpolate_waypoints(waypoints, self.rig.period)
        violations = count_violations(positions, self.rig.limits) + self.world.arm_touches
        is_clean = not self.world.ball_touched and violations == 0
        is_success = bool(self.attempt.referee.is_success and is_clean)
        return {"is_success": is_success, "limit_violations": violations, "waypoints": waypoints}


@kernel
def _drive(attempts: Array, rigs: Array, time: float, step: float) -> None:
    advance_servo(attempts[0].servo, rigs[0], attempts[0].controller.command, time, step)


@kernel
def _witness(
    attempts: Array,
    rigs: Array,
    time: float,
    step: float,
    position: Vector,
    velocity: Vector,
    normal: Vector,
) -> None:
    witness(attempts[0], rigs[0], time, step, Tool(position, velocity, normal))


@kernel
def _finish_step(
    attempts: Array, rigs: Array, positions: Array, observation: Array
) -> tuple[float, bool, bool]:
    attempt, rig = attempts[0], rigs[0]
    forward_kinematics(rig.arm, positions, attempt.measured)
    attempt.steps += 1
    return sense(attempt, rig, observation), attempt.referee.is_over, is_timed_out(attempt, rig)
