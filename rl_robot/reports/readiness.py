"""How a ball-in-cup policy behaves in PyBullet, and how much its rig may differ."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Environment
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.replay.experience import Outcome
from rl_robot.robots.audit import SAMPLE_PERIOD, JointLimits, interpolate_waypoints
from rl_robot.runtime.actor import Actor
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.evaluator import Evaluation, probe_episodes, score_of
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings

KINDS_OF_LIMIT = "position", "velocity", "acceleration", "jerk"


class Sweep(NamedTuple):
    key: str
    label: str
    scale: float  # from SI to the label's unit
    trained: tuple[float, float]
    values: tuple[float, ...]


class Inspection(NamedTuple):
    score: Score
    crossings: Array  # (episodes, 2): see `rim_crossing`
    is_caught: Array  # (episodes,)
    joint_use: dict[str, list[float]]  # by kind of limit, the most that each joint took of it
    catch_rates: dict[Sweep, dict[float, float]]  # at each of its values


def inspect(policy: Policy, rig: Rig, episodes: int, sweep_episodes: int, seed: int) -> Inspection:
    """Follow the episodes of `evaluate`, on this rig and at each point of each sweep."""
    points = [(sweep, *each) for sweep in _sweeps(rig.settings) for each in _rigs_along(sweep, rig)]
    evaluations = [Evaluation(RigProblem(other), sweep_episodes) for _, _, other in points]
    figures, *swept = probe_episodes(
        policy, [Evaluation(RigProblem(rig), episodes), *evaluations], seed, _follow
    )
    rates: dict[Sweep, dict[float, float]] = {}
    for (sweep, value, _), rows in zip(points, swept, strict=True):
        rates.setdefault(sweep, {})[value] = score_of(rows).success_rate
    outcomes, crossings, uses = np.hsplit(figures, np.cumsum([len(Outcome._fields), 2]))
    most = uses.max(axis=0).reshape(len(KINDS_OF_LIMIT), -1).tolist()
    is_caught = outcomes[:, Outcome._fields.index("is_success")] > 0
    use = dict(zip(KINDS_OF_LIMIT, most, strict=True))
    return Inspection(score_of(outcomes), crossings, is_caught, use, rates)


def _follow(policy: Policy, environment: Environment, seed: int) -> list[float]:
    """An episode's outcome, its `rim_crossing` and its `joint_use`."""
    assert isinstance(environment, ArmEnv)
    world, rig, states, ending = environment.world, environment.rig, [], {}

    def look(info: dict[str, Any]) -> None:
        states.append((world.ball, world.tool, world.normal))
        ending.update(info)

    outcome = Actor(environment, look).play(policy.start(), seed).outcome
    balls, cups, openings = np.swapaxes(states, 0, 1)
    crossing = rim_crossing(balls - cups - rig.settings.rig.cup_depth * openings)
    use = joint_use(interpolate_waypoints(ending["waypoints"], rig.period), rig.limits)
    return [*outcome, *crossing, *use.flat]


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


def _sweeps(task: TaskSettings) -> list[Sweep]:
    length, spread, noise = task.rig.string_length, task.episode.string_spread, task.sensing.noise
    lengths = tuple(round(length * share, 4) for share in (0.8, 0.9, 1, 1.1, 1.2))
    trained_lengths, delays = (length - spread, length + spread), (0, 0.025, 0.05, 0.075, 0.1)
    return [
        Sweep("rig.string_length", "String length (cm)", 100, trained_lengths, lengths),
        Sweep("sensing.delay", "Sensor delay (ms)", 1e3, task.sensing.delay, delays),
        Sweep(
            "episode.command_delay", "Command delay (ms)", 1e3, task.episode.command_delay, delays
        ),
        Sweep("sensing.noise", "Sensor noise (mm)", 1e3, (noise, noise), (0, 0.002, 0.005, 0.01)),
    ]


def _rigs_along(sweep: Sweep, rig: Rig) -> Iterator[tuple[float, Rig]]:
    """Each value that makes a possible rig, with that rig."""
    for value in sweep.values:
        with suppress(InputError):  # a long string may reach the table
            setting = (value, value) if sweep.key.endswith("delay") else value
            yield value, rig.changed({sweep.key: setting})
