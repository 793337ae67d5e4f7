"""Off-policy learning whose actor can start as a clone of widened demonstrations."""

from collections.abc import Sequence

from rl_robot.core.arrays import Array
from rl_robot.core.state import State, entries
from rl_robot.methods.actor_critic.learner import ActorCritic
from rl_robot.methods.interface import Stages
from rl_robot.methods.parts.off_policy import OffPolicy
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.experience import Replay

CRITIC_HEAD_START = 2000  # updates before a good actor follows it


class ActorCriticMethod(OffPolicy):
    saved = entries(is_cloned="_is_cloned")
    learner: ActorCritic

    def setup(self) -> None:
        super().setup()
        settings, self._is_cloned = self.settings, False
        is_plain = settings.learner.memory_steps == 1 and settings.learner.exploration != "noisy"
        self._clones = self.widens and settings.imitation.starts_actor and is_plain
        self.preparation_stages += self._clones

    def start_from(self, observations: Array, actions: Array) -> Stages:
        if self._clones:
            from rl_robot.methods.imitation.regression import fresh_policy, imitate

            settings, samples = self.settings, (observations, actions)
            start = fresh_policy(*samples, settings.learner.actor_layers, self.random)
            clone, error = imitate(start, *samples, settings.imitation.updates, self.random)
            self.learner.adopt(clone)
            self._is_cloned = True
            yield "cloning", {"action_error": error}

    def explore(self) -> tuple[Policy, Exploration]:
        return self.explorer.explore(self._steps) if self._is_cloned else super().explore()

    def end_warm_up(self, sources: Sequence[Replay]) -> None:
        if not self._is_cloned:  # a clone brought its normaliser
            super().end_warm_up(sources)

    def updates_actor(self) -> bool:
        return not self._is_cloned or self.learner.updates >= CRITIC_HEAD_START

    def load_state(self, state: State) -> None:
        super().load_state({"is_cloned": False} | state)  # which 0.2.0 did not store
