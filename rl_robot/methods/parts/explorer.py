"""Each way of exploring, for any off-policy learner."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.parts.value_learner import ValueLearner
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.policies.recurrent import RecurrentPolicy

ADAPTATIONS = 4  # of the size of parameter noise, before each round


class Explorer(Saveable):
    saved = entries("observations", parameter_std="_std")

    def __init__(self, learner: ValueLearner) -> None:
        self._learner, self._std = learner, 0.05
        self.observations = learner.mean[None][:0]  # recent ones, on which policies are compared

    def explore(self, steps: int) -> tuple[Policy, Exploration]:
        learner, settings = self._learner, self._learner.settings
        match settings.exploration:
            case "epsilon-greedy":
                return learner.policy(), Exploration("epsilon", settings.epsilon_after(steps))
            case "noisy":
                weights = learner.acting.parameters(with_noise=True)
                return learner.policy(weights), Exploration("none")
            case "parameter":
                return self._perturbed(settings, steps), Exploration("none")
        return learner.policy(), learner.exploration()

    def _perturbed(self, settings: LearnerSettings, steps: int) -> Policy:
        """Parameter noise, sized by how far it moves actions (Plappert and others, 2018)."""
        learner = self._learner
        weights, usual = learner.acting.parameters(), learner.policy()
        is_discrete = hasattr(getattr(usual, "head", usual), "choices")
        share = min(settings.epsilon_after(steps), 0.3)  # of choices that are to change
        wanted = share if is_discrete else settings.parameter_noise
        direction = learner.random.standard_normal(len(weights), np.float32)
        before = self._act(usual)
        for _ in range(ADAPTATIONS):
            policy = learner.policy(weights + self._std * direction)
            changes = self._act(policy) - before
            distance = changes.any(axis=1).mean() if is_discrete else np.sqrt(np.mean(changes**2))
            factor = np.clip(np.sqrt(wanted / (distance + 1e-9)), 0.7, 1.4)
            self._std = float(np.clip(self._std * factor, 1e-5, 10))
        return policy

    def _act(self, policy: Policy) -> Array:
        act = policy.act if isinstance(policy, RecurrentPolicy) else policy.start()
        return act(self.observations if len(self.observations) else self._learner.mean[None])
