"""How a task's observations and records are laid out."""

import functools
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any

from rl_robot.core.compiled import layout
from rl_robot.core.section import Point
from rl_robot.robots.action_map import action_map_layout
from rl_robot.robots.kinematics import ARM
from rl_robot.robots.limiter import LIMITS
from rl_robot.robots.softness import SOFTNESS
from rl_robot.robots.workspace import WORKSPACE
from rl_robot.tasks import hooks
from rl_robot.tasks.arm_task import BALL_FIELDS, REFEREE_FIELDS, ArmTask

OBSERVATION_BOUND = 50.0  # no entry comes near it
LEAST_STD = 0.05  # so that a normaliser does not blow up an entry that barely varies


class Layouts:
    """An observation holds for the moment at which the next action begins to act.

    It is the planner's state, then the task's features. `entries` gives each part's place.
    """

    def __init__(self, task: type[ArmTask]) -> None:
        self.action_size = actions = len(task.moves) + len(task.tilts)
        state = {
            "joint_offset": actions,  # of the driven joints from home (rad)
            "joint_velocity": actions,  # as a share of the limit
            "joint_acceleration": actions,  # likewise: the previous action, as executed
            "ball_offset": 3,  # from the tool (m)
            "ball_velocity": 3,  # relative to the tool (m/s)
        }
        state = _joined(state, task.state)
        sizes = _joined(state, task.features)
        ends = zip(sizes.items(), accumulate(sizes.values()), strict=True)
        self.entries = {name: slice(end - size, end) for (name, size), end in ends}
        self.state_size, self.observation_size = sum(state.values()), sum(sizes.values())

        own = {name: float if size == 1 else (float, size) for name, size in task.state.items()}
        own = dict(each for each in own.items() if each not in BALL_FIELDS.items())  # as spin
        self.ball = layout(**_joined(BALL_FIELDS, own, task.ball_fields))
        self.referee = layout(**_joined(REFEREE_FIELDS, task.referee_fields))
        self.numbers = {
            section: _number_keys(task.schema.model_fields[section].annotation)
            for section in ("rig", "episode", "reward")
        }
        self.rig = layout(
            **{hooks.bind(task, list(task.state.items())): int},
            arm=ARM,
            limits=LIMITS,
            space=WORKSPACE,
            actions=action_map_layout(actions),
            softness=SOFTNESS,
            period=float,
            lead_steps=int,
            servo_lag=float,
            expected_lag=float,  # s from command to motion, before any has been measured
            sighting_period=float,
            sighting_noise=float,
            dropout=float,
            state_size=int,
            home=(float, 3),
            start=self.ball,  # as expected
            ball_drag=float,
            reward=layout(**self.numbers["reward"]),
            **self.numbers["rig"],
            **self.numbers["episode"],
        )


layouts_of: Callable[[type[ArmTask]], Layouts] = functools.cache(Layouts)


def _joined(*parts: Mapping[str, Any]) -> dict[str, Any]:
    names = [name for part in parts for name in part]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"the name {twice[0]} is taken. Choose another")
    return {name: value for part in parts for name, value in part.items()}


def _number_keys(section: Any) -> dict[str, Any]:
    kinds = {float: float, bool: bool, int: float, Point: (float, 3)}
    fields = section.model_fields.items()
    return {key: kinds[field.annotation] for key, field in fields if field.annotation in kinds}
