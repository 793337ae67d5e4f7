"""How an arm task's policy behaves in both engines, and how much its rig may differ."""

from typing import Any, NamedTuple

import numpy as np

from rl_robot.config.loader import changed
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import boxed
from rl_robot.planning.model import roll_out
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Environment
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.replay.experience import Outcome
from rl_robot.reports.margins import Margin
from rl_robot.reports.sweeps import margins_of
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
    is_model_success: Array  # of the same episodes
    joint_use: dict[str, list[float]]  # by kind of limit, the most that each joint took of it
    margins: list[tuple[Sweep, Margin]]
    undoing: dict[str, Any]  # the changes that undo the task's simplifications, if it has any
    unsimplified: Score | None  # with those


def inspect(policy: Policy, rig: Rig, episodes: int, sweep_episodes: int, seed: int) -> Inspection:
    """Follow the episodes of `evaluate`: on this rig, without its simplifications, and swept."""
    simplifications = task_report(rig.settings).simplifications()
    undoing = {key: value for each in simplifications for key, value in each.undoing.items()}
    rigs = [rig]
    if undoing:  # with no check for room, which this may take a little more of
        rigs.append(Rig(changed(rig.settings, undoing), rig.chain, rig.action_map, will_move=False))
    evaluations = [Evaluation(RigProblem(each), episodes) for each in rigs]
    figures, *others = probe_episodes(policy, evaluations, seed, _follow)
    sizes = len(Outcome._fields), 1, len(KINDS_OF_LIMIT) * len(rig.home)
    outcomes, on_model, uses, own = np.hsplit(figures, np.cumsum(sizes))
    most = uses.max(axis=0).reshape(len(KINDS_OF_LIMIT), -1).tolist()
    return Inspection(
        score=score_of(outcomes),
        figures=own,
        is_success=outcomes[:, Outcome._fields.index("is_success")] > 0,
        is_model_success=on_model[:, 0] > 0,
        joint_use=dict(zip(KINDS_OF_LIMIT, most, strict=True)),
        margins=margins_of(policy, rig, sweep_episodes, seed),
        undoing=undoing,
        unsimplified=score_of(others[0]) if others else None,
    )


def _follow(policy: Policy, environment: Environment, seed: int) -> list[float]:
    """An episode's outcome, its success on the model, its `joint_use` and the task's figures."""
    assert isinstance(environment, ArmEnv)
    world, rig, states, ending = environment.world, environment.rig, [], {}

    def look(info: dict[str, Any]) -> None:
        states.append((world.ball.position.copy(), world.tool.position, world.tool.normal))
        ending.update(info)

    outcome = Actor(environment, look).play(policy.start(), seed).outcome
    use = joint_use(interpolate_waypoints(ending["waypoints"], rig.period), rig.limits)
    act, conditions = policy.start(), boxed(environment.conditions)
    model = roll_out(rig, conditions, lambda _, __, seen: act(seen), is_whole=True)
    own = task_report(rig.settings).measure(*np.swapaxes(states, 0, 1))
    return [*outcome, model.is_success[0], *use.flat, *own]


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
