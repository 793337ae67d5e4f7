"""The actor-critic learners, as methods."""

from rl_robot.core.errors import InputError
from rl_robot.methods.actor_critic.learner import ActorCritic
from rl_robot.methods.actor_critic.sac import Sac
from rl_robot.methods.actor_critic.td3 import Td3
from rl_robot.methods.parts.off_policy import OffPolicy
from rl_robot.methods.parts.value_learner import ValueLearner


class Td3Method(OffPolicy):
    learner_class: type[ActorCritic] = Td3

    def make_learner(self) -> ValueLearner:
        return self.learner_class(*continuous_sizes(self), self.settings.learner, self.random)


class SacMethod(Td3Method):
    learner_class = Sac


def continuous_sizes(method: OffPolicy) -> tuple[int, int]:
    """Of observations and actions."""
    if method.problem.action_count:
        raise InputError(
            f"{method.settings.method} does not go with {method.settings.env}, whose actions are "
            "discrete. Try dqn, rainbow or ppo."
        )
    return method.problem.observation_size, method.problem.action_size
