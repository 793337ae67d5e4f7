"""Many varied episodes on the model, from a few demonstrations of one motion that are alike.

A demonstration supplies the motion. iLQR mends its aim and adds feedback, but nothing searches
for another motion, so a demonstration that is far from succeeding gives nothing.
"""

from collections.abc import Sequence

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import map_on_cores, new_record
from rl_robot.methods.guided.teacher import KEPT_EPISODES, Lesson, Teacher, training_conditions
from rl_robot.methods.imitation.demos import load_demos
from rl_robot.methods.interface import Metrics
from rl_robot.planning.dynamics import plan_scratch_layout, plan_step, residual_counts, start_state
from rl_robot.planning.ilqr import Plan, optimise
from rl_robot.planning.model import roll_out
from rl_robot.planning.planner import (
    GOOD_SUCCESS_RATE,
    POLISH_ITERATIONS,
    TRIAL_EPISODES,
    USABLE_SUCCESS_RATE,
    PlanTable,
)
from rl_robot.replay.demonstrations import Demonstration
from rl_robot.tasks.rig import Rig

TRIED_DEMONSTRATIONS = 8


def widen_demos(
    settings: Settings, rig: Rig, random: np.random.Generator
) -> tuple[Lesson | None, Metrics]:
    """No lesson, if no demonstration can be mended."""
    plan, success_rate = mend_best(rig, load_demos(settings, rig), random)
    count = settings.imitation.widened_episodes if success_rate >= USABLE_SUCCESS_RATE else 0
    lesson = widen(rig, plan, count, random) if count else None
    return lesson, {"plan_success_rate": success_rate, "widened_episodes": count}


def mend_best(
    rig: Rig, demos: Sequence[Demonstration], random: np.random.Generator
) -> tuple[Plan, float]:
    """The best plan that the first few lead to, and its success rate on the model.

    Only one is kept, since a policy that clones two different motions does neither.
    """
    trials = training_conditions(rig, random, TRIAL_EPISODES)

    def tried(demo: Demonstration) -> tuple[Plan, float]:
        plan = mend(rig, demo)
        return plan, float(roll_out(rig, trials, PlanTable(rig, [plan], [0]).act).is_success.mean())

    found = map_on_cores(tried, demos[:TRIED_DEMONSTRATIONS])
    return max(found, key=lambda each: (min(each[1], GOOD_SUCCESS_RATE), -each[0].cost))


def mend(rig: Rig, demo: Demonstration) -> Plan:
    """The locally best plan near a demonstration, from the task's expected start."""
    start, first = start_state(rig), 0
    if rig.record.start.is_waiting:  # the plan begins as the ball is seen to leave
        first = int(demo.observations[:-1, rig.entries["ball_velocity"]].any(axis=1).argmax())
        start[: rig.state_size] = demo.observations[first, : rig.state_size]
    actions = demo.actions[first : first + rig.horizon_steps].astype(float)
    guess = Plan.open_loop(actions[: _best_ending(rig, start, actions)], len(start))
    return optimise(rig, start, guess, POLISH_ITERATIONS)


def widen(rig: Rig, plan: Plan, count: int, random: np.random.Generator) -> Lesson:
    """Follow the plan's feedback from `count` drawn starts and conditions, with noise."""
    teacher = Teacher(rig, 0, random, plan=plan)
    sizes = np.diff([*range(0, count, KEPT_EPISODES), count])
    lessons = [teacher.demonstrate(size) for size in sizes]
    return Lesson(
        np.concatenate([each.observations for each in lessons]),
        np.concatenate([each.actions for each in lessons]),
        [episode for each in lessons for episode in each.episodes],
    )


def _best_ending(rig: Rig, start: Array, actions: Array) -> int:
    """After how many of these actions the model is nearest to the task's goal."""
    scratch = new_record(plan_scratch_layout(rig.layouts))
    state, residuals, costs = start, np.empty(residual_counts(rig)[0]), []
    for action in actions:
        before, state = state, np.empty_like(state)
        tool = plan_step(rig.record, before, action, state, residuals, scratch)
        costs.append(rig.task.search_cost(rig.record, scratch.ball, tool))
    return int(np.argmin(costs)) + 1
