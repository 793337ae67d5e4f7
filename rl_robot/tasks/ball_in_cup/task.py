"""Ball-in-cup as an `ArmTask`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record
from rl_robot.core.vectors import Vector, load
from rl_robot.tasks.arm_task import ArmTask, Uniform, Unknown, Words
from rl_robot.tasks.ball_in_cup import observation, physics, rewards
from rl_robot.tasks.ball_in_cup.costs import costs, final_costs, search_cost
from rl_robot.tasks.ball_in_cup.judge import REFEREE_FIELDS, UP, judge
from rl_robot.tasks.ball_in_cup.settings import BallInCupSettings
from rl_robot.tasks.physics import GRAVITY
from rl_robot.tasks.tool_shape import ToolShape, disc, tube

SPARE_TIME = 0.2  # s left between the latest catch and the episode's end


class BallInCup(ArmTask):
    """Swing a ball on a string into the cup from which it hangs."""

    schema = BallInCupSettings
    settings: BallInCupSettings
    state, features = observation.STATE, observation.FEATURES
    ball_fields, referee_fields = physics.BALL_FIELDS, REFEREE_FIELDS
    plans_once, room_keys = True, ("rig.string_length",)
    procedure = "rl_robot.tasks.ball_in_cup.procedure:CupProcedure"
    scales_with = "string_length"
    report = "rl_robot.tasks.ball_in_cup.report:CupReport"
    fitted: ClassVar = {"string_length": Unknown("m", 0.05, 0.001), **ArmTask.fitted}
    words = Words(
        tool="cup",
        attempt="swing",
        success="catch",
        start="hanging from the cup",
        goal="The ball stayed in the cup",
        unfinished="the ball has stayed in the cup for episode.hold_time",
    )

    advance = staticmethod(physics.advance)
    pull = staticmethod(physics.pull)
    estimate = staticmethod(physics.estimate)
    observe = staticmethod(observation.observe)
    judge = staticmethod(judge)
    costs = staticmethod(costs)
    final_costs = staticmethod(final_costs)
    search_cost = staticmethod(search_cost)
    reward = staticmethod(rewards.reward)
    potential = staticmethod(rewards.potential)
    guidance = staticmethod(rewards.guidance)

    def __init__(self, settings: BallInCupSettings) -> None:
        super().__init__(settings)
        rig, episode = settings.rig, settings.episode
        self.hold_time = episode.hold_time
        self.horizon = episode.duration - episode.hold_time - SPARE_TIME
        self.ball_reach = rig.hanging_depth + episode.string_spread + rig.ball_radius

    def tool(self) -> ToolShape:
        rig = self.settings.rig
        outer = rig.cup_radius + rig.cup_wall
        parts = [disc(outer, rig.cup_wall), *tube(rig.cup_radius, rig.cup_wall, rig.cup_depth)]
        return ToolShape(parts, outer, rig.cup_depth, lining="floor_restitution")

    def draw(self, uniform: Uniform, is_training: bool) -> Mapping[str, Any]:
        """On a robot the ball is never quite still, so training has it anywhere in its swing."""
        rig, episode = self.settings.rig, self.settings.episode

        def varied(restitution: float) -> Array:
            change = episode.restitution_spread * uniform(-1, 1)
            return np.clip(restitution + change * (restitution > 0), 0, 1)

        length = rig.string_length + episode.string_spread * uniform(-1, 1)
        mass = rig.ball_mass * (1 + episode.mass_spread * uniform(-1, 1))
        amplitude = episode.start_angle * np.array([uniform(-1, 1), uniform(-1, 1)])
        phase = np.array([uniform(0, 2 * np.pi), uniform(0, 2 * np.pi)]) if is_training else 0.0
        x, y = amplitude * np.cos(phase)
        outwards = np.stack([np.sin(x) * np.cos(y), np.sin(y), -np.cos(x) * np.cos(y)])
        velocity = np.vstack([amplitude * np.sin(phase) * np.sqrt(GRAVITY * length), 0 * length])
        return {
            "position": length * outwards - np.c_[[0, 0, rig.hanging_depth - rig.string_length]],
            "velocity": velocity - outwards * (velocity * outwards).sum(axis=0),
            "string_length": length,
            "mass": mass,
            "restitution": varied(rig.restitution),
            "floor_restitution": varied(rig.floor_restitution),
        }

    def lines(self, ball: Record, tool: Vector) -> list[Array]:
        """The string: round the cup, then a parabola that sags by its slack."""
        offset, share = load(ball.position - tool), np.linspace(0, 1, 9)[:, None]
        bend, wrapped = physics.last_bend(self.settings.rig, offset, UP)
        span = np.subtract(offset, bend)
        slack = np.clip(ball.string_length - wrapped - np.linalg.norm(span), 0, 0.2)
        return [np.add(tool, bend) + share * span - 2 * slack * share * (1 - share) * UP]
