"""The trajectory optimiser as a teacher: find the motion, run it, and plan again from any state."""

from collections.abc import Sequence
from itertools import chain, cycle, islice, repeat

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import map_on_cores
from rl_robot.core.errors import LearningError
from rl_robot.planning.dynamics import start_state
from rl_robot.planning.ilqr import Plan, optimise
from rl_robot.planning.model import roll_out
from rl_robot.planning.sampling import sample_motion
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.rig import Rig

POLISH_ITERATIONS = 60
TRIM_STEPS = 6
TRIAL_EPISODES = 64
SEARCH_ROUNDS = 8
GOOD_SUCCESS_RATE, USABLE_SUCCESS_RATE = 0.98, 0.05
COASTING_TIME = 0.1  # s after a plan, for which its aim holds
BRAKING = 2.0  # shares of the acceleration limit, for each of the speed limit
TIME_COST = 4.0  # a second; a shorter motion saves time in every episode after it


class PlanTable:
    """A plan for each episode of a batch, laid out by the episode's step."""

    def __init__(
        self, rig: Rig, plans: Sequence[Plan], first_steps: Sequence[int], steps: int = 0
    ) -> None:
        shape, size = (steps or rig.episode_steps, len(plans)), rig.state_size
        self.is_active, self.is_braking = np.zeros((2, *shape), bool)
        self._offsets = np.zeros((*shape, rig.action_size), np.float32)
        self._gains = np.zeros((*shape, rig.action_size, size), np.float32)
        for episode, (plan, first) in enumerate(zip(plans, first_steps, strict=True)):
            count = min(len(plan.actions), shape[0] - first)
            span = slice(first, first + count), episode
            self.is_active[span] = True
            # Any deflection of the servos is taken to be as planned.
            gains, states = plan.gains[:count, :, :size], plan.states[:count, :size]
            self._offsets[span] = plan.actions[:count] - np.einsum("tas,ts->ta", gains, states)
            self._gains[span] = gains
            if rig.task.plans_once:
                rest = slice(first + count + round(COASTING_TIME / rig.period), None), episode
                self.is_braking[rest] = True
        brake = np.eye(rig.action_size, size, rig.entries["joint_velocity"].start)
        self._gains[self.is_braking] = -BRAKING * brake

    def act(self, step: int | slice, episodes: slice, observations: Array) -> Array:
        """A `Behaviour`. Outside its plan an episode coasts, or brakes after its one motion."""
        chosen = step, episodes if self.is_active.shape[1] > 1 else slice(None)
        states = observations[..., : self._gains.shape[-1]]
        feedback = np.einsum("...as,...s->...a", self._gains[chosen], states)
        return np.asarray((self._offsets[chosen] + feedback).clip(-1, 1))


def plan_motion(
    rig: Rig, searches: int, random: np.random.Generator, demos: Sequence[Array] = ()
) -> tuple[Plan, float]:
    """The best of several searches from the expected start, and its success rate on the model.

    The first searches begin at demonstrations, which `demos` gives as their observations.
    """
    start = start_state(rig)
    trials = draw_conditions(rig, random, TRIAL_EPISODES, is_training=True)
    if rig.record.start.is_waiting:  # it is under way by the time the arm can answer
        first = roll_out(rig, trials, lambda *_: np.zeros(1), 1).observations[0]
        start[: rig.state_size] = first[:, : rig.state_size].mean(axis=0)

    def search(stream: np.random.Generator, seed: Array | None) -> tuple[Plan, float]:
        plan = optimise(
            rig,
            start,
            Plan.open_loop(sample_motion(rig, start, stream, seed), len(start)),
            POLISH_ITERATIONS,
        )
        plan = _best_duration(rig, plan)
        table = PlanTable(rig, [plan], [0])
        return plan, float(roll_out(rig, trials, table.act).is_success.mean())

    def merit(found: tuple[Plan, float]) -> tuple[float, float]:
        plan, success_rate = found
        return min(success_rate, GOOD_SUCCESS_RATE), -_timed_cost(rig, plan)

    results: list[tuple[Plan, float]] = []
    seeds = chain(islice(cycle(demos), searches), repeat(None))
    for _ in range(SEARCH_ROUNDS):
        starts = zip(random.spawn(searches), seeds, strict=False)
        results += map_on_cores(lambda each: search(*each), starts)
        plan, success_rate = max(results, key=merit)
        if success_rate >= GOOD_SUCCESS_RATE:
            break
    if success_rate < USABLE_SUCCESS_RATE:
        keys = ", ".join([*rig.task.room_keys, "episode.duration"])
        raise LearningError(
            f"In {len(results)} searches the optimiser found no motion that succeeds inside this "
            f"rig's limits. Try another {keys} or rig.arm.home. In a task of your own, check that "
            "`horizon`, `final_costs` and `judge` agree."
        )
    return plan, success_rate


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


def replan(rig: Rig, guesses: Sequence[Plan], observations: Array, iterations: int) -> list[Plan]:
    """Plan again from each of `observations`, beginning with its guess."""

    def from_state(episode: int) -> Plan:
        state = guesses[episode].states[0].copy()
        state[: rig.state_size] = observations[episode, : rig.state_size]
        return optimise(rig, state, guesses[episode], iterations)

    return map_on_cores(from_state, range(len(guesses)))
