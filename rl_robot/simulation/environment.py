"""Ball-in-cup in PyBullet, as a Gymnasium environment."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from rl_robot.config.loader import validate
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import boxed, kernel, new_record
from rl_robot.core.vectors import Vector
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.audit import count_violations, interpolate_waypoints
from rl_robot.robots.kinematics import forward_kinematics
from rl_robot.robots.servo import advance_servo
from rl_robot.simulation.attempt import ATTEMPT, sense, start_attempt, witness
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.camera import photograph
from rl_robot.tasks.conditions import draw_conditions
from rl_robot.tasks.controller import act_boxed
from rl_robot.tasks.observation import OBSERVATION_BOUND, OBSERVATION_SIZE
from rl_robot.tasks.referee import is_held
from rl_robot.tasks.rewards import Step, episode_reward
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings

LONGEST_PHYSICS_STEP = 0.004  # s; a ball at 5 m/s then moves no more than its radius


class BallInCup(gymnasium.Env[Array, Array]):
    """`task` is a rig, or settings as in a config file. The default is the reference task.

    An episode terminates with a catch, or when the ball touches anything but the cup. Its last
    `info` adds `limit_violations`, and `waypoints`: the command for all joints.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 50}  # noqa: RUF012

    def __init__(
        self,
        task: Rig | Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        physics_step: float = LONGEST_PHYSICS_STEP,
    ) -> None:
        self.rig = task if isinstance(task, Rig) else Rig(validate(TaskSettings, task or {}))
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": self.rig.settings.control.rate}
        self.action_space = gymnasium.spaces.Box(-1, 1, (ACTIONS,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            -OBSERVATION_BOUND, OBSERVATION_BOUND, (OBSERVATION_SIZE,), np.float32
        )
        self._substeps = math.ceil(self.rig.period / physics_step - 1e-9)
        step = self.rig.period / self._substeps
        self.world = BulletRig(self.rig, step, gui=render_mode == "human")
        self.attempt = attempt = new_record(ATTEMPT)
        # Views, since looking up a record's field takes as long as a kernel call.
        joints = len(self.rig.home)
        self._records = boxed(attempt), boxed(self.rig.record)
        self._controllers = boxed(attempt.controller)
        self._targets = attempt.servo.output[0, :joints]
        self._waypoint = attempt.controller.waypoint[:, :joints]
        self._is_running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        rig = self.rig
        self.conditions = drawn = draw_conditions(rig.settings, self.np_random, 1)[0]
        self.world.reset(
            rig.home, drawn.ball_offset, drawn.ball_velocity, drawn.string_length, drawn.ball_mass
        )
        start_attempt(self.attempt, rig.record, drawn)
        observation = np.empty(OBSERVATION_SIZE, np.float32)
        sense(self.attempt, rig.record, observation)
        self._observation, self._reward = observation.tolist(), episode_reward(rig.settings)
        self._waypoints = [self._waypoint.copy()] * (rig.settings.control.lead_steps + 1)
        self._steps, self._is_running = 0, True
        return observation, {"is_success": False}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        rig, world, (attempts, rigs) = self.rig, self.world, self._records
        action = np.array(action, np.float32).reshape(ACTIONS)
        act_boxed(self._controllers, rigs, action)
        self._waypoints.append(self._waypoint.copy())
        step = world.step_time
        for substep in range(1, self._substeps + 1):
            time = self._steps * rig.period + substep * step
            _drive(attempts, rigs, time, step)
            world.step(self._targets)
            _witness(attempts, rigs, time, step, world.ball, world.tool, world.normal)
        self._steps += 1
        observation = np.empty(OBSERVATION_SIZE, np.float32)
        miss, has_held = _finish_step(attempts, rigs, world.joint_positions(), observation)

        terminated = has_held or world.ball_touched
        truncated = not terminated and self._steps >= rig.settings.episode_steps
        info: dict[str, Any] = {"is_success": False}
        if terminated or truncated:
            self._is_running = False
            info = self._verdict(has_held)
        before, self._observation = self._observation, observation.tolist()
        bounded = [
            min(max(value, -1), 1) if math.isfinite(value) else 0 for value in action.tolist()
        ]
        judged = Step(before, bounded, self._observation, miss, info["is_success"], terminated)
        return observation, float(self._reward(judged)), terminated, truncated, info

    def render(self) -> Any:
        return photograph(self.world) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self.world.close()

    def _verdict(self, has_held: bool) -> dict[str, Any]:
        waypoints = np.array(self._waypoints)
        positions = interpolate_waypoints(waypoints, self.rig.period)
        violations = count_violations(positions, self.rig.limits) + self.world.arm_touches
        is_caught = has_held and not self.world.ball_touched and violations == 0
        return {"is_success": is_caught, "limit_violations": violations, "waypoints": waypoints}


@kernel
def _drive(attempts: Array, rigs: Array, time: float, step: float) -> None:
    advance_servo(attempts[0].servo, rigs[0], attempts[0].controller.command, time, step)


@kernel
def _witness(
    attempts: Array,
    rigs: Array,
    time: float,
    step: float,
    ball: Vector,
    cup: Vector,
    opening: Vector,
) -> None:
    witness(attempts[0], rigs[0], time, step, ball, cup, opening)


@kernel
def _finish_step(
    attempts: Array, rigs: Array, positions: Array, observation: Array
) -> tuple[float, bool]:
    attempt, rig = attempts[0], rigs[0]
    forward_kinematics(rig.arm, positions, attempt.measured)
    attempt.steps += 1
    return sense(attempt, rig, observation), is_held(attempt.referee, rig)
