"""A method in a few lines: hill climbing in the weights of a linear policy."""

import math
from dataclasses import replace
from statistics import fmean

import numpy as np
from pydantic import PositiveFloat

from rl_robot import (
    Exploration,
    InputError,
    Method,
    Metrics,
    MlpPolicy,
    Replay,
    Section,
    entries,
    plugin_settings,
)


class ClimbingSettings(Section):
    step_size: PositiveFloat = 0.1
    """The standard deviation of a change to each weight."""


class HillClimbing(Method):
    saved = entries(best="_best", best_return="_best_return")  # what a checkpoint keeps

    def setup(self) -> None:
        settings, problem = self.settings, self.problem
        if problem.action_count:
            raise InputError("hill-climbing needs continuous actions. Choose another env.")
        self._step_size = plugin_settings(ClimbingSettings, settings).step_size
        inputs, outputs = problem.observation_size, problem.action_size
        weights = np.zeros((inputs + 1) * outputs, np.float32)
        mean, scale = np.zeros(inputs, np.float32), np.ones(inputs, np.float32)
        self._best = self._trial = MlpPolicy(
            np.array([inputs, outputs]), weights, mean, scale, outputs
        )
        self._best_return = -math.inf

    def explore(self) -> tuple[MlpPolicy, Exploration]:
        is_scored = math.isfinite(self._best_return)  # the first round scores the start itself
        weights = self.random.normal(self._best.parameters, self._step_size * is_scored)
        self._trial = replace(self._best, parameters=weights.astype(np.float32))
        return self._trial, Exploration("none")

    def review(self, replay: Replay) -> Metrics:
        trial_return = fmean(episode.outcome.total_reward for episode in replay.newest())
        if trial_return > self._best_return:
            self._best, self._best_return = self._trial, trial_return
        return {"best_return": self._best_return}

    def policy(self) -> MlpPolicy:
        return self._best
