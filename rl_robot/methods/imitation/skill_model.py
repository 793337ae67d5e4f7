"""Skills: short segments of recorded episodes, coded in a few numbers by an autoencoder."""

import numpy as np
import torch
from torch import Tensor

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.imitation.regression import HUBER_WIDTH
from rl_robot.methods.parts.distributions import Gaussian, gaussian_of
from rl_robot.methods.parts.networks import Mlp
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Episode

CODE_COST = 2e-4  # of each nat in a skill, against the error of its actions
PLAIN_STD = 0.05  # of an action that stands in for a skill, before the tanh


class Segments:
    """Every run of `steps` steps in some episodes."""

    def __init__(self, episodes: list[Episode], steps: int) -> None:
        self._observations = np.concatenate([each.observations[:-1] for each in episodes])
        self._actions = np.concatenate([each.actions for each in episodes])
        room = np.concatenate([np.arange(len(each.actions), 0, -1) for each in episodes])
        self._starts, self._steps = np.flatnonzero(room >= steps), np.arange(steps)

    def sample(self, size: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Observations and actions, (size, steps, entries)."""
        rows = random.choice(self._starts, size)[:, None] + self._steps
        return self._observations[rows], self._actions[rows]


class SkillModel(Saveable):
    """The decoder sees the state, so a skill keeps its feedback. A skill is its code's tanh."""

    saved = entries("encoder", "decoder")

    def __init__(self, settings: Settings, problem: Problem, random: np.random.Generator) -> None:
        self.steps, self.size = settings.imitation.skill_steps, settings.imitation.skill_size
        state, action = problem.observation_size, problem.action_size
        layers, inputs = settings.learner.actor_layers, state + self.steps * action
        self.encoder = Mlp.initialise([inputs, *layers, 2 * self.size], 1, random)
        self.decoder = Mlp.initialise([state + self.size, *layers, action], 1, random)

    def encode(self, observations: Tensor, actions: Tensor) -> Gaussian:
        return gaussian_of(self.encoder, torch.cat([observations[:, 0], actions.flatten(1)], dim=1))

    def loss(self, observations: Tensor, actions: Tensor, noise: Tensor) -> Tensor:
        """The negative evidence lower bound, with a weight on its divergence."""
        code = self.encode(observations, actions)
        skills = code.sample(noise).tanh()[:, None].expand(-1, self.steps, -1)
        decoded = self.decoder(torch.cat([observations, skills], dim=2).flatten(0, 1))[0].tanh()
        error = torch.nn.functional.smooth_l1_loss(decoded, actions.flatten(0, 1), beta=HUBER_WIDTH)
        standard = Gaussian(error.new_zeros(()), error.new_zeros(()))
        return error + CODE_COST * code.kl_divergence(standard).mean()


def plain_code(observations: Tensor, actions: Tensor) -> Gaussian:
    """The code of a single action that is its own skill."""
    return Gaussian(actions[:, 0].clamp(-0.99, 0.99).atanh(), actions.new_tensor(PLAIN_STD).log())
