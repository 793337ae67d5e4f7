"""How a ball-in-cup policy behaves in PyBullet, and how much its rig may differ."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.config import changed
from rl_robot.core.errors import InputError
from rl_robot.core.task_settings import TaskSettings
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.policies.interface import Policy
from rl_robot.robots.audit import SAMPLE_PERIOD, JointLimits, interpolate_waypoints
from rl_robot.robots.rig import Rig
from rl_robot.runtime.evaluation import Score, evaluate
from rl_robot.runtime.film import watch_episodes
from rl_robot.tasks.environment import BallInCup
from rl_robot.tasks.rig_problem import RigProblem

KINDS_OF_LIMIT = "position", "velocity", "acceleration", "jerk"


class Inspection(NamedTuple):
    score: Score
    crossings: Array  # (episodes, 2): see `rim_crossing`
    is_caught: Array  # (episodes,)
    joint_use: dict[str, list[float]]  # by kind of limit, the most that each joint took of it


class Sweep(NamedTuple):
    key: str
    label: str
    scale: float  # from SI to the label's unit
    trained: tuple[float, float]
    values: Sequence[float]


def inspect(policy: Policy, rig: Rig, episodes: int, seed: int) -> Inspection:
    """Follow the episodes of `evaluate`."""
    path: list[Array] = []  # of the ball from the rim's centre, in this episode
    crossings: list[Array] = []
    uses: list[Array] = []

    def look(info: dict[str, Any]) -> None:
        world = environment.world
        rim = np.add(world.cup, np.multiply(world.opening, rig.task.rig.cup_depth))
        path.append(world.ball - rim)
        if "waypoints" in info:  # the episode's last step
            crossings.append(rim_crossing(np.array(path)))
            uses.append(joint_use(interpolate_waypoints(info["waypoints"], rig.period), rig.limits))
            path.clear()

    with BallInCup(rig) as environment:
        outcomes = watch_episodes(policy, environment, episodes, seed, look)
    is_caught = np.array([outcome.is_success for outcome in outcomes])
    most = dict(zip(KINDS_OF_LIMIT, np.max(uses, axis=0).tolist(), strict=True))
    return Inspection(Score.of(outcomes), np.array(crossings), is_caught, most)


def rim_crossing(path: Array) -> Array:
    """The x and y nearest 0 at which a (steps, 3) path comes down through z = 0. NaN if none."""
    is_descent = (path[:-1, 2] > 0) & (path[1:, 2] <= 0)
    above, below = path[:-1][is_descent], path[1:][is_descent]
    points = (above + (below - above) * above[:, 2:] / (above - below)[:, 2:])[:, :2]
    return np.asarray(min(points, key=lambda point: point @ point, default=np.full(2, np.nan)))


def joint_use(positions: Array, limits: JointLimits) -> Array:
    """(kinds of limit, joints): the largest share that a (samples, joints) path at 1 kHz takes.

    A position's share is counted from the middle of the joint's range.
    """
    with np.errstate(invalid="ignore"):  # a joint without ends has no middle
        middle, reach = (limits.upper + limits.lower) / 2, (limits.upper - limits.lower) / 2
    shares = [np.where(np.isfinite(reach), np.abs(positions - middle) / reach, 0)]
    for order, limit in enumerate((limits.velocity, limits.acceleration, limits.jerk), start=1):
        shares.append(np.abs(np.diff(positions, order, axis=0)) / SAMPLE_PERIOD**order / limit)
    return np.array([share.max(axis=0) for share in shares])


def sweeps(task: TaskSettings) -> list[Sweep]:
    length, spread, noise = task.rig.string_length, task.episode.string_spread, task.sensing.noise
    lengths = [round(length * share, 4) for share in (0.8, 0.9, 1, 1.1, 1.2)]
    trained_lengths, delays = (length - spread, length + spread), (0, 0.025, 0.05, 0.075, 0.1)
    return [
        Sweep("rig.string_length", "String length (cm)", 100, trained_lengths, lengths),
        Sweep("sensing.delay", "Sensor delay (ms)", 1e3, task.sensing.delay, delays),
        Sweep(
            "episode.command_delay", "Command delay (ms)", 1e3, task.episode.command_delay, delays
        ),
        Sweep("sensing.noise", "Sensor noise (mm)", 1e3, (noise, noise), (0, 0.002, 0.005, 0.01)),
    ]


def catch_rates(
    policy: Policy, rig: Rig, sweep: Sweep, episodes: int, seed: int
) -> Iterator[tuple[float, float]]:
    """Each value that makes a possible rig, with the catch rate there."""
    for value in sweep.values:
        with suppress(InputError):  # a long string may reach the table
            setting = (value, value) if sweep.key.endswith("delay") else value
            other = rig_for_policy(rig, changed(rig.task, {sweep.key: setting}))
            yield value, evaluate(policy, RigProblem(other), episodes, seed).catch_rate
