"""Catch a thrown ball in a cup. docs/writing-a-task.md walks through this file."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from rl_robot.task_api import (
    GRAVITY,
    ArmTask,
    Array,
    EpisodeSettings,
    Numbers,
    Record,
    RigSettings,
    TaskSettings,
    Tool,
    ToolShape,
    Uniform,
    carry,
    crossing,
    cylindrical,
    disc,
    fly,
    helper,
    landing,
    load,
    relative,
    subtract,
    tube,
)

WALL = 0.004  # m, also the floor's thickness
DISTANCE = (1.5, 2.0)  # m from the cup's home to the thrower
BEARING = 0.2  # rad from straight ahead, at most
THROW_HEIGHT = (-0.2, 0.2)  # m above the cup's home
FLIGHT_TIME = (0.9, 1.1)  # s
HOLD_TIME = 0.5  # s in the cup, which make a catch
FALLEN = 0.4  # m below the cup's home, where a miss is certain

# Each tolerance is the amount that costs 1, a step.
AIM_TOLERANCE = 0.03  # m from the rim's centre to where the ball will pass
HEIGHT_TOLERANCE = 0.05  # m of the cup from its height at home
SPEED_TOLERANCE = 1.0  # m/s of the cup


class CupSettings(RigSettings):
    cup_radius: float = Field(default=0.05, gt=0, le=0.3)
    """Inner radius (m)."""
    cup_depth: float = Field(default=0.1, gt=0, le=0.5)
    """m."""
    restitution: float = Field(default=0.1, ge=0, le=1)
    """Of the ball in the cup."""


class ThrowSettings(EpisodeSettings):
    duration: float = Field(default=2.0, ge=1, le=20)
    """From the throw (s)."""
    scatter: float = Field(default=0.2, ge=0, le=0.5)
    """How far from the cup's home the ball may come down (m)."""


class CatchSettings(TaskSettings):
    rig: CupSettings
    episode: ThrowSettings


@helper
def is_inside(rig: Record, ball: Record, tool: Tool) -> bool:
    radius, height = cylindrical(relative(ball, tool)[0], tool.normal)
    return radius < rig.cup_radius and 0.0 < height < rig.cup_depth


@helper
def aim(rig: Record, ball: Record, tool: Tool) -> tuple[float, float, float]:
    """Where (x, y) from the rim's centre, and when, the ball comes down to the rim's height."""
    return landing(relative(ball, tool)[0], load(ball.velocity), rig.cup_depth)


class Catch(ArmTask):
    """Catch a thrown ball in a cup."""

    schema = CatchSettings
    settings: CatchSettings
    features: ClassVar = {"aim": 2, "fall_time": 1}
    referee_fields: ClassVar = {"time_inside": float}
    wait, horizon, hold_time = (0.2, 0.6), 0.6, HOLD_TIME

    def tool(self) -> ToolShape:
        radius, depth = self.settings.rig.cup_radius, self.settings.rig.cup_depth
        parts = [disc(radius + WALL, WALL), *tube(radius, WALL, depth)]
        return ToolShape(parts, radius + WALL, depth)

    def draw(self, uniform: Uniform, is_training: bool) -> Mapping[str, Any]:
        distance, bearing = uniform(*DISTANCE), uniform(-BEARING, BEARING)
        x, y, z = distance * np.cos(bearing), distance * np.sin(bearing), uniform(*THROW_HEIGHT)
        # Evenly over a disc. The radius has a sign, so that the middle of the ranges is the centre.
        share, angle = uniform(-1, 1), uniform(0, math.pi)
        radius = self.settings.episode.scatter * np.sign(share) * np.sqrt(np.abs(share))
        time = uniform(*FLIGHT_TIME)
        return {
            "position": (x, y, z),
            "velocity": (
                (radius * np.cos(angle) - x) / time,
                (radius * np.sin(angle) - y) / time,
                GRAVITY * time / 2 - z / time,
            ),
            "restitution": self.settings.rig.restitution,
        }

    @staticmethod
    def advance(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> None:
        """A ball that clears the rim stays in the cup. Only PyBullet follows one that hits it."""
        before, was_inside = relative(ball, tool)[0], is_inside(rig, ball, tool)
        fly(rig, ball, step)
        miss = crossing(before, relative(ball, next_tool)[0], next_tool.normal, rig.cup_depth)
        if was_inside or miss < rig.cup_radius - rig.ball_radius:
            ball.is_carried = True
            carry(rig, ball, next_tool)
        elif miss < rig.cup_radius + WALL + rig.ball_radius:
            ball.is_lost = True

    @staticmethod
    def observe(rig: Record, ball: Record, tool: Tool, time: float) -> Numbers:
        return aim(rig, ball, tool)

    @staticmethod
    def judge(rig: Record, referee: Record, ball: Record, tool: Tool, step: float) -> None:
        referee.is_hidden = is_inside(rig, ball, tool)
        referee.time_inside = referee.time_inside + step if referee.is_hidden else 0.0
        referee.is_success = referee.time_inside >= HOLD_TIME
        referee.is_over = referee.is_success or ball.position[2] < rig.home[2] - FALLEN

    @staticmethod
    def costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
        x, y, _ = aim(rig, ball, tool)
        shift = subtract(tool.position, load(rig.home))
        return (
            x / AIM_TOLERANCE,
            y / AIM_TOLERANCE,
            shift[2] / HEIGHT_TOLERANCE,
            tool.velocity[0] / SPEED_TOLERANCE,
            tool.velocity[1] / SPEED_TOLERANCE,
        )

    @staticmethod
    def potential(rig: Record, observation: Array) -> float:
        x, y = observation[rig.state_size], observation[rig.state_size + 1]  # the feature `aim`
        return math.exp(-math.hypot(x, y) / rig.cup_radius / 2)
