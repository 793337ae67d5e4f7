"""What is drawn anew for each simulated episode."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import layout
from rl_robot.robots.ball import GRAVITY
from rl_robot.tasks.settings import TaskSettings

CONDITIONS = layout(
    string_length=float,
    ball_mass=float,
    sighting_delay=float,
    command_delay=float,
    ball_offset=(float, 3),  # from the cup's floor
    ball_velocity=(float, 3),
    sensor_seed=int,
)


def draw_conditions(
    task: TaskSettings, random: np.random.Generator, count: int, *, swinging: bool = False
) -> Array:
    """`count` CONDITIONS records. The ball is at rest, or if `swinging` anywhere in its swing."""
    episode = task.episode
    drawn = np.zeros(count, CONDITIONS)
    length = task.rig.string_length + episode.string_spread * random.uniform(-1, 1, count)
    drawn["string_length"] = length
    drawn["ball_mass"] = task.rig.ball_mass * (
        1 + episode.mass_spread * random.uniform(-1, 1, count)
    )
    drawn["sighting_delay"] = random.uniform(*task.sensing.delay, count)
    drawn["command_delay"] = random.uniform(*episode.command_delay, count)
    drawn["sensor_seed"] = random.integers(2**63, size=count)

    amplitude = episode.start_angle * random.uniform(-1, 1, (2, count))
    phase = random.uniform(0, 2 * np.pi, (2, count)) if swinging else np.zeros((2, count))
    x, y = amplitude * np.cos(phase)
    outwards = np.stack([np.sin(x) * np.cos(y), np.sin(y), -np.cos(x) * np.cos(y)])
    velocity = np.vstack([amplitude * np.sin(phase) * np.sqrt(GRAVITY * length), np.zeros(count)])
    drawn["ball_offset"] = (length * outwards).T
    drawn["ball_velocity"] = (velocity - outwards * (velocity * outwards).sum(axis=0)).T
    return drawn
