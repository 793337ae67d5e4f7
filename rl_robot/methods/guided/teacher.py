"""DAgger: the optimiser's episodes on the model, and its actions in the policy's states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.planning.dynamics import start_state
from rl_robot.planning.ilqr import Plan
from rl_robot.planning.model import Rollouts, roll_out
from rl_robot.planning.planner import PlanTable, plan_motion, replan
from rl_robot.policies.interface import Act
from rl_robot.replay.experience import Episode
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.rewards import derive_rewards
from rl_robot.tasks.rig import Rig

NOISE = 0.15  # at most, on actions, so that the data shows how to recover
NOISE_HOLD = 4  # steps for which a draw of noise lasts
KEPT_EPISODES = 32  # of each lesson, for the replay buffer
LONGEST_TRIAL = 2000  # steps, so that memory does not grow with the duration
REPLAN_ITERATIONS = 2  # from a plan that was polished
RECEDING_ITERATIONS = 6  # from the policy's own actions
RECEDING_HORIZONS = 3  # that an episode lasts, after any wait. By then it only repeats itself.
TRUSTED_SHARE = 0.5  # of a receding plan. The rest has too little future to care for.


@dataclass(frozen=True)
class Lesson:
    observations: Array  # (samples, observation size)
    actions: Array  # (samples, action size): what the optimiser would do there
    episodes: list[Episode]


class Teacher:
    """If the task `plans_once`, that is done at once, starting from any `demos`' observations."""

    def __init__(
        self,
        rig: Rig,
        searches: int,
        random: np.random.Generator,
        demos: Sequence[Array] = (),
        plan: Plan | None = None,  # in place of a search
    ) -> None:
        self._rig, self._random, self._steps = rig, random, rig.episode_steps
        self.plan = plan
        if rig.task.plans_once and plan is None:
            self.plan, self.success_rate = plan_motion(rig, searches, random, demos)
        elif plan is None:
            longest = RECEDING_HORIZONS * rig.horizon_steps + round(rig.task.wait[1] / rig.period)
            self._steps = min(self._steps, longest)

    def demonstrate(self, count: int) -> Lesson:
        """Run the plan from `count` random starts. Without one, correct an arm that stays still."""
        if self.plan is None:
            return self.correct(lambda seen: -seen[:, self._rig.entries["joint_velocity"]], count)
        table, noise = PlanTable(self._rig, [self.plan], [0]), self._noise(count)
        guided = roll_out(
            self._rig,
            self.conditions(count),
            lambda step, group, seen: table.act(step, group, seen) + noise[step, group],
        )
        return Lesson(*_label(table, guided), episodes_of(self._rig, guided, KEPT_EPISODES))

    def correct(self, act: Act, count: int) -> Lesson:
        """Let a policy act, plan again from one state of each episode, and take over there."""
        rig, conditions, noise = self._rig, self.conditions(count), self._noise(count)
        tried = roll_out(
            rig, conditions, lambda step, group, seen: act(seen) + noise[step, group], self._steps
        )
        takeover, table = self._plan_from(tried)

        def take_over(step: int, group: slice, seen: Array) -> Array:
            planned = table.act(step, group, seen) + noise[step, group]
            if self.plan is None:  # the policy goes on where a plan ends
                planned = np.where(table.is_active[step, group, None], planned, act(seen))
            return np.where(step < takeover[group, None], tried.actions[step, group], planned)

        guided = roll_out(rig, conditions, take_over, self._steps)
        observations, actions = map(
            np.concatenate, zip(_label(table, tried), _label(table, guided), strict=True)
        )
        return Lesson(observations, actions, episodes_of(rig, guided, KEPT_EPISODES))

    def evaluate(self, act: Act, count: int) -> float:
        """A policy's success rate on the model."""
        steps = min(self._rig.episode_steps, LONGEST_TRIAL)
        tried = roll_out(self._rig, self.conditions(count), lambda _, __, seen: act(seen), steps)
        return float(tried.is_success.mean())

    def conditions(self, count: int) -> Array:
        return training_conditions(self._rig, self._random, count)

    def _plan_from(self, tried: Rollouts) -> tuple[Array, PlanTable]:
        """The step at which the optimiser takes over in each episode, and its plans from there."""
        rig, episodes = self._rig, np.arange(len(tried.lengths))
        # Mostly early, since a plan covers only the steps after its start.
        shares = self._random.random(len(episodes)) ** 2
        if self.plan is not None:
            steps = (shares * np.minimum(tried.lengths, len(self.plan.actions))).astype(int)
            guesses = [self.plan.from_step(step) for step in steps]
            plans = replan(rig, guesses, tried.observations[steps, episodes], REPLAN_ITERATIONS)
        else:
            steps = tried.is_acting.argmax(0) + (shares * tried.is_acting.sum(0)).astype(int)
            actions = np.pad(
                tried.actions * tried.is_acting[..., None], ((0, rig.horizon_steps), (0, 0), (0, 0))
            )
            size = len(start_state(rig))
            guesses = [
                Plan.open_loop(
                    actions[step : step + rig.horizon_steps, episode].astype(float), size
                )
                for episode, step in enumerate(steps)
            ]
            plans = replan(rig, guesses, tried.observations[steps, episodes], RECEDING_ITERATIONS)
            plans = [plan.until_step(round(TRUSTED_SHARE * rig.horizon_steps)) for plan in plans]
        return steps, PlanTable(rig, plans, steps.tolist(), self._steps)

    def _noise(self, count: int) -> Array:
        shape = self._steps // NOISE_HOLD + 1, count, self._rig.action_size
        sizes = NOISE * self._random.random((count, 1))
        return (sizes * self._random.standard_normal(shape)).repeat(NOISE_HOLD, 0)


def training_conditions(rig: Rig, random: np.random.Generator, count: int) -> Array:
    drawn = draw_conditions(rig, random, count)
    drawn[::2] = draw_conditions(rig, random, len(drawn[::2]), is_training=True)
    return drawn


def episodes_of(rig: Rig, rollouts: Rollouts, count: int) -> list[Episode]:
    """The first `count` rollouts, with the rewards that the environment would give."""
    episodes = []
    for index, steps in enumerate(rollouts.lengths[:count]):
        observations = rollouts.observations[: steps + 1, index].copy()
        actions = rollouts.actions[:steps, index].clip(-1, 1)
        ending = bool(rollouts.is_terminated[index]), bool(rollouts.is_success[index])
        rewards = derive_rewards(rig, observations, actions, rollouts.misses[:, index], *ending)
        episodes.append(Episode(observations, actions, rewards, *ending))
    return episodes


def _label(table: PlanTable, rollouts: Rollouts) -> tuple[Array, Array]:
    """The visited states in which a plan was in charge, and the plan's actions there."""
    is_in_charge = table.is_active | (table.is_braking & rollouts.is_success)
    observations, counts = rollouts.observations[:-1], is_in_charge & rollouts.is_acting
    return observations[counts], table.act(slice(None), slice(None), observations)[counts]
