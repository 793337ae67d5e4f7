"""Paddle juggling as an `ArmTask`. It says what is wanted of the ball, and not how to hit it."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import load, subtract
from rl_robot.tasks.arm_task import ArmTask, Numbers, Uniform, Unknown
from rl_robot.tasks.paddle_juggle.settings import PaddleJuggleSettings
from rl_robot.tasks.physics import GRAVITY, Tool, bounce, cylindrical, landing, relative
from rl_robot.tasks.tool_shape import ToolShape, disc

THICKNESS = 0.01  # m
DROP_HEIGHT = (0.3, 0.5)  # m above the paddle
DROP_OFFSET, DROP_SPEED = 0.03, 0.1  # m off its axis and m/s sideways, at most
FREE_BOUNCES = 3  # before the peaks count
NEAR_PADDLE = 0.1  # m, within which a ball that turns upwards has bounced
LONGEST_FLIGHT = 1.5  # s; after longer the ball must be lying on the paddle

WANTED_PEAK = 0.35  # share of the way from the lowest peak allowed to the highest
# Each tolerance is the amount that costs 1, a step.
PEAK_TOLERANCE = 0.04  # m
DRIFT_TOLERANCE = 0.04  # m of the ball's landing from the paddle's home
AIM_TOLERANCE = 0.03  # m of it from the paddle's centre
STROKE_TOLERANCE = 0.1  # m of the paddle's height from home

LANDING, PEAK = 24, 27  # where these features start


@helper
def _peak_error(rig: Record, ball: Record) -> float:
    """The ball's energy as a height above the paddle's home, less the wanted peak (m)."""
    wanted = rig.lowest_peak + WANTED_PEAK * (rig.highest_peak - rig.lowest_peak)
    return float(ball.position[2] - rig.home[2] + ball.velocity[2] ** 2 / (2 * GRAVITY) - wanted)


@helper
def _landing(rig: Record, ball: Record) -> tuple[float, float, float]:
    """Where from home, and when, the ball would meet the paddle at home."""
    offset = subtract(load(ball.position), load(rig.home))
    return landing(offset, load(ball.velocity), rig.ball_radius)


class PaddleJuggle(ArmTask):
    """Keep a ball bouncing on a paddle."""

    schema = PaddleJuggleSettings
    settings: PaddleJuggleSettings
    tilts = "xy"
    state: ClassVar = {"spin": 3}  # no sensor sees it: the tracker works it out from each bounce
    features: ClassVar = {"landing": 2, "fall_time": 1, "peak_error": 1}
    referee_fields: ClassVar = {"bounces": int, "bounced_at": float, "rise": float}
    wait, horizon = (0.2, 0.6), 0.9
    fitted: ClassVar = {"restitution": Unknown("", 0.1, 0.01), **ArmTask.fitted}

    def tool(self) -> ToolShape:
        radius = self.settings.rig.paddle_radius
        return ToolShape([disc(radius, THICKNESS)], radius)

    def draw(self, uniform: Uniform, is_training: bool) -> Mapping[str, Any]:
        def within(radius: float) -> Array:
            # A signed distance, so that the middle of the ranges is the centre.
            share, angle = uniform(-1, 1), uniform(0, math.pi)
            distance = radius * np.sign(share) * np.sqrt(np.abs(share))
            return np.array([distance * np.cos(angle), distance * np.sin(angle)])

        change = self.settings.episode.restitution_spread * uniform(-1, 1)
        return {
            "position": (*within(DROP_OFFSET), uniform(*DROP_HEIGHT)),
            "velocity": (*within(DROP_SPEED), 0.0),
            "restitution": np.minimum(self.settings.rig.restitution + change, 1.0),
        }

    @staticmethod
    def advance(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> None:
        ball.is_lost |= bounce(rig, ball, tool, next_tool, step) > rig.paddle_radius

    @staticmethod
    def observe(rig: Record, ball: Record, tool: Tool, time: float) -> Numbers:
        x, y, fall_time = _landing(rig, ball)
        return x, y, fall_time, _peak_error(rig, ball)

    @staticmethod
    def judge(rig: Record, referee: Record, ball: Record, tool: Tool, step: float) -> None:
        """A miss is a bounce's distance from the paddle's centre."""
        radius, height = cylindrical(relative(ball, tool)[0], tool.normal)
        rise = ball.velocity[2]
        if referee.rise < 0.0 <= rise and height < NEAR_PADDLE:
            referee.bounces, referee.bounced_at = referee.bounces + 1, referee.time
            referee.miss = radius
        elif rise <= 0.0 < referee.rise and referee.bounces >= FREE_BOUNCES:
            peak = ball.position[2] - rig.home[2]
            is_flight = height > 2 * rig.ball_radius  # and not a ride on the paddle
            referee.is_over |= not (is_flight and rig.lowest_peak <= peak <= rig.highest_peak)
        referee.is_over |= height < -NEAR_PADDLE
        referee.is_over |= referee.time - referee.bounced_at > LONGEST_FLIGHT
        referee.rise, referee.is_success = rise, not referee.is_over

    @staticmethod
    def costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
        x, y, _ = _landing(rig, ball)
        paddle = subtract(tool.position, load(rig.home))
        return (
            _peak_error(rig, ball) / PEAK_TOLERANCE,
            x / DRIFT_TOLERANCE,
            y / DRIFT_TOLERANCE,
            (x - paddle[0]) / AIM_TOLERANCE,
            (y - paddle[1]) / AIM_TOLERANCE,
            paddle[2] / STROKE_TOLERANCE,
        )

    @staticmethod
    def reward(rig: Record, observation: Array, miss: float, success: bool, memory: Array) -> float:
        drift = (observation[LANDING] ** 2 + observation[LANDING + 1] ** 2) / rig.paddle_radius**2
        peak = (2 * observation[PEAK] / (rig.highest_peak - rig.lowest_peak)) ** 2
        return float(rig.reward.juggling * rig.period * (1 + math.exp(-drift - peak)) / 2)
