"""Guiding data: the optimiser's episodes on the model, and its actions in the policy's states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.planning.model import Rollouts, roll_out
from rl_robot.planning.planner import PlanTable, plan_swing, replan
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.replay.experience import Episode
from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks.conditions import draw_conditions
from rl_robot.tasks.observation import IN_CUP
from rl_robot.tasks.rewards import derive_rewards
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings

NOISE = 0.15  # at most, on actions, so that the data shows how to recover
NOISE_HOLD = 4  # steps for which a draw of noise lasts
KEPT_EPISODES = 32  # of each lesson, for the replay buffer


@dataclass(frozen=True)
class Lesson:
    observations: Array  # (samples, OBSERVATION_SIZE)
    actions: Array  # (samples, ACTIONS): what the optimiser would do there
    episodes: list[Episode]


class Teacher:
    """Plans a swing for the rig when it is made, starting from the observations of any shown."""

    def __init__(
        self,
        rig: Rig,
        searches: int,
        random: np.random.Generator,
        shown: Sequence[Array] = (),
    ) -> None:
        self._rig, self._random = rig, random
        self.plan, self.catch_rate = plan_swing(rig, searches, random, shown)

    def demonstrate(self, count: int) -> Lesson:
        """Run the swing from `count` random starts."""
        table = PlanTable([self.plan], [0], self._rig.settings.episode_steps)
        noise = self._noise(count)
        shown = roll_out(
            self._rig,
            self._conditions(count),
            lambda step, group, seen: table.act(step, group, seen) + noise[step, group],
        )
        return Lesson(*_label(table, shown), episodes_of(self._rig.settings, shown, KEPT_EPISODES))

    def correct(self, policy: MlpPolicy, count: int) -> Lesson:
        """Let the policy act, plan again from one state of each episode, and take over there."""
        rig, conditions, noise = self._rig, self._conditions(count), self._noise(count)
        tried = roll_out(
            rig, conditions, lambda step, group, seen: policy.act(seen) + noise[step, group]
        )
        latest = np.minimum(tried.lengths, len(self.plan.actions))
        # Mostly early, since a plan covers only the steps after its start.
        takeover = (latest * self._random.random(count) ** 2).astype(int)
        table = replan(rig, self.plan, takeover, tried.observations[takeover, np.arange(count)])

        def take_over(step: int, group: slice, seen: Array) -> Array:
            planned = table.act(step, group, seen) + noise[step, group]
            return np.where(step < takeover[group, None], tried.actions[step, group], planned)

        shown = roll_out(rig, conditions, take_over)
        observations, actions = map(
            np.concatenate, zip(_label(table, tried), _label(table, shown), strict=True)
        )
        return Lesson(observations, actions, episodes_of(rig.settings, shown, KEPT_EPISODES))

    def examine(self, policy: MlpPolicy, count: int) -> float:
        """The policy's catch rate on the model."""
        tried = roll_out(self._rig, self._conditions(count), lambda _, __, seen: policy.act(seen))
        return float(tried.caught.mean())

    def _conditions(self, count: int) -> Array:
        return training_conditions(self._rig.settings, self._random, count)

    def _noise(self, count: int) -> Array:
        draws = self._rig.settings.episode_steps // NOISE_HOLD + 1
        sizes = NOISE * self._random.random((count, 1))
        return (sizes * self._random.standard_normal((draws, count, ACTIONS))).repeat(NOISE_HOLD, 0)


def training_conditions(task: TaskSettings, random: np.random.Generator, count: int) -> Array:
    # On a robot the ball is never quite still, so half of the starts are in mid-swing.
    drawn = draw_conditions(task, random, count)
    drawn[::2] = draw_conditions(task, random, len(drawn[::2]), swinging=True)
    return drawn


def episodes_of(task: TaskSettings, rollouts: Rollouts, count: int) -> list[Episode]:
    """The first `count` rollouts, with the rewards that the environment would give."""
    episodes = []
    for index, steps in enumerate(rollouts.lengths[:count]):
        observations = rollouts.observations[: steps + 1, index].copy()
        actions = rollouts.actions[:steps, index].clip(-1, 1)
        ending = bool(rollouts.ended[index]), bool(rollouts.caught[index])
        rewards = derive_rewards(task, observations, actions, rollouts.misses[:, index], *ending)
        episodes.append(Episode(observations, actions, rewards, *ending))
    return episodes


def _label(table: PlanTable, rollouts: Rollouts) -> tuple[Array, Array]:
    """The visited states in which a plan was in charge, and the plan's actions there."""
    observations = rollouts.observations[:-1]
    is_running = np.arange(len(observations))[:, None] < rollouts.lengths
    counts = table.is_active & is_running & (observations[..., IN_CUP] == 0)
    return observations[counts], table.act(slice(None), slice(None), observations)[counts]
