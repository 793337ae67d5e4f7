"""The trajectory optimiser as a teacher: find the swing, run it, and plan again from any state."""

from collections.abc import Sequence
from itertools import chain, cycle, islice, repeat

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import map_on_cores
from rl_robot.core.errors import LearningError
from rl_robot.planning.ilqr import Plan, optimise
from rl_robot.planning.model import roll_out
from rl_robot.planning.sampling import find_swing
from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks.conditions import draw_conditions
from rl_robot.tasks.observation import BALL_OFFSET, STATE_SIZE, STRING_LENGTH
from rl_robot.tasks.rig import Rig

POLISH_ITERATIONS, REPLAN_ITERATIONS = 60, 2
TRIM_STEPS = 6
TRIAL_EPISODES = 64
SEARCH_ROUNDS = 8
GOOD_CATCH_RATE, USABLE_CATCH_RATE = 0.98, 0.05
TIME_COST = 4.0  # a second; a shorter swing saves time in every episode after it


class PlanTable:
    """A plan for each episode of a batch, laid out by the episode's step."""

    def __init__(self, plans: Sequence[Plan], first_steps: Sequence[int], steps: int) -> None:
        self.is_active = np.zeros((steps, len(plans)), bool)
        self._offsets = np.zeros((steps, len(plans), ACTIONS), np.float32)
        self._gains = np.zeros((steps, len(plans), ACTIONS, STATE_SIZE), np.float32)
        for episode, (plan, first) in enumerate(zip(plans, first_steps, strict=True)):
            span = slice(first, first + len(plan.actions)), episode
            self.is_active[span] = True
            # Any bend of the servos is taken to be as planned.
            gains, states = plan.gains[..., :STATE_SIZE], plan.states[:-1, :STATE_SIZE]
            self._offsets[span] = plan.actions - np.einsum("tas,ts->ta", gains, states)
            self._gains[span] = gains

    def act(self, step: int | slice, episodes: slice, observations: Array) -> Array:
        """A `Behaviour`. Outside its plan an episode coasts."""
        chosen = step, episodes if self.is_active.shape[1] > 1 else slice(None)
        feedback = np.einsum(
            "...as,...s->...a", self._gains[chosen], observations[..., :STATE_SIZE]
        )
        return np.asarray((self._offsets[chosen] + feedback).clip(-1, 1))


def plan_swing(
    rig: Rig, searches: int, random: np.random.Generator, shown: Sequence[Array] = ()
) -> tuple[Plan, float]:
    """The best of several searches from a hanging ball, and its catch rate on the model.

    The first searches begin at demonstrations, which `shown` gives as their observations.
    """
    start = np.zeros(STATE_SIZE + 2 * rig.record.softness.joints)
    start[STRING_LENGTH] = rig.settings.rig.string_length
    start[BALL_OFFSET + 2] = -start[STRING_LENGTH]
    trials = draw_conditions(rig.settings, random, TRIAL_EPISODES, swinging=True)

    def search(stream: np.random.Generator, seed: Array | None) -> tuple[Plan, float]:
        plan = optimise(
            rig,
            start,
            Plan.open_loop(find_swing(rig, start, stream, seed), len(start)),
            POLISH_ITERATIONS,
        )
        plan = _best_duration(rig, plan)
        table = PlanTable([plan], [0], rig.settings.episode_steps)
        return plan, float(roll_out(rig, trials, table.act).caught.mean())

    def merit(found: tuple[Plan, float]) -> tuple[float, float]:
        plan, catch_rate = found
        return min(catch_rate, GOOD_CATCH_RATE), -_timed_cost(rig, plan)

    results: list[tuple[Plan, float]] = []
    seeds = chain(islice(cycle(shown), searches), repeat(None))
    for _ in range(SEARCH_ROUNDS):
        starts = zip(random.spawn(searches), seeds, strict=False)
        results += map_on_cores(lambda each: search(*each), starts)
        plan, catch_rate = max(results, key=merit)
        if catch_rate >= GOOD_CATCH_RATE:
            break
    if catch_rate < USABLE_CATCH_RATE:
        raise LearningError(
            f"In {len(results)} searches the optimiser found no swing that catches the ball inside "
            "this rig's limits. Try a shorter rig.string_length, a longer episode.duration, or a "
            "rig.arm.home with more room."
        )
    return plan, catch_rate


def _timed_cost(rig: Rig, plan: Plan) -> float:
    return plan.cost + TIME_COST * len(plan.actions) * rig.period


def _best_duration(rig: Rig, plan: Plan) -> Plan:
    """Cut steps from the start while that pays. Sampling finds the duration only roughly."""
    while len(plan.actions) > 2 * TRIM_STEPS:
        shorter = optimise(rig, plan.states[0], plan.from_step(TRIM_STEPS), POLISH_ITERATIONS)
        if _timed_cost(rig, shorter) >= _timed_cost(rig, plan):
            break
        plan = shorter
    return plan


def replan(rig: Rig, plan: Plan, steps: Array, observations: Array) -> PlanTable:
    """Plan again from each of `observations`, seen at `steps` of as many episodes."""

    def from_state(episode: int) -> Plan:
        state = plan.states[steps[episode]].copy()
        state[:STATE_SIZE] = observations[episode, :STATE_SIZE]
        return optimise(rig, state, plan.from_step(steps[episode]), REPLAN_ITERATIONS)

    plans = map_on_cores(from_state, range(len(steps)))
    return PlanTable(plans, steps.tolist(), rig.settings.episode_steps)
