"""Domain randomisation: what is drawn anew for each simulated episode."""

import functools
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import layout
from rl_robot.tasks.layouts import Layouts
from rl_robot.tasks.rig import Rig


@functools.cache
def conditions_layout(layouts: Layouts) -> np.dtype[Any]:
    return layout(
        ball=layouts.ball, wait=float, sighting_delay=float, command_delay=float, sensor_seed=int
    )


def draw_conditions(
    rig: Rig, random: np.random.Generator, count: int, *, is_training: bool = False
) -> Array:
    drawn = np.zeros(count, conditions_layout(rig.layouts))
    drawn["ball"] = rig.draw_balls(lambda low, high: random.uniform(low, high, count), is_training)
    drawn["wait"] = random.uniform(*rig.task.wait, count)
    drawn["sighting_delay"] = random.uniform(*rig.settings.sensing.delay, count)
    drawn["command_delay"] = random.uniform(*rig.settings.episode.command_delay, count)
    drawn["sensor_seed"] = random.integers(2**63, size=count)
    return drawn
