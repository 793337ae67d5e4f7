"""How an arm task's policy behaves in PyBullet, and how much its rig may differ."""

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
from rl_robot.reports.task_report import Sweep, task_report
from rl_robot.robots.audit import SAMPLE_PERIOD, JointLimits, interpolate_waypoints
from rl_robot.runtime.actor import Actor
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.evaluator import Evaluation, probe_episodes, score_of
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.rig import Rig

KINDS_OF_LIMIT = "position", "velocity", "acceleration", "jerk"


class Inspection(NamedTuple):
    score: Score
    figures: Array  # (episodes, figures): see `TaskReport.measure`
    is_success: Array  # (episodes,)
    joint_use: dict[str, list[float]]  # by kind of limit, the most that each joint took of it
    success_rates: dict[Sweep, dict[float, float]]  # at each of its values


def inspect(policy: Policy, rig: Rig, episodes: int, sweep_episodes: int, seed: int) -> Inspection:
    """Follow the episodes of `evaluate`, on this rig and at each point of each sweep."""
    sweeps = task_report(rig.settings).sweeps()
    points = [(sweep, *each) for sweep in sweeps for each in _rigs_along(sweep, rig)]
    evaluations = [Evaluation(RigProblem(other), sweep_episodes) for _, _, other in points]
    figures, *swept = probe_episodes(
        policy, [Evaluation(RigProblem(rig), episodes), *evaluations], seed, _follow
    )
    rates: dict[Sweep, dict[float, float]] = {}
    for (sweep, value, _), rows in zip(points, swept, strict=True):
        rates.setdefault(sweep, {})[value] = score_of(rows).success_rate
    sizes = len(Outcome._fields), len(KINDS_OF_LIMIT) * len(rig.home)
    outcomes, uses, own = np.hsplit(figures, np.cumsum(sizes))
    most = uses.max(axis=0).reshape(len(KINDS_OF_LIMIT), -1).tolist()
    is_success = outcomes[:, Outcome._fields.index("is_success")] > 0
    use = dict(zip(KINDS_OF_LIMIT, most, strict=True))
    return Inspection(score_of(outcomes), own, is_success, use, rates)


def _follow(policy: Policy, environment: Environment, seed: int) -> list[float]:
    """An episode's outcome, its `joint_use` and the task's own figures."""
    assert isinstance(environment, ArmEnv)
    world, rig, states, ending = environment.world, environment.rig, [], {}

    def look(info: dict[str, Any]) -> None:
        states.append((world.ball.position.copy(), world.tool.position, world.tool.normal))
        ending.update(info)

    outcome = Actor(environment, look).play(policy.start(), seed).outcome
    use = joint_use(interpolate_waypoints(ending["waypoints"], rig.period), rig.limits)
    return [*outcome, *use.flat, *task_report(rig.settings).measure(*np.swapaxes(states, 0, 1))]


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


def _rigs_along(sweep: Sweep, rig: Rig) -> Iterator[tuple[float, Rig]]:
    """Each value that makes a possible rig, with that rig."""
    for value in sweep.values:
        with suppress(InputError):  # it may be out of range, or leave no room
            setting = (value, value) if sweep.key.endswith("delay") else value
            yield value, rig.changed({sweep.key: setting})
