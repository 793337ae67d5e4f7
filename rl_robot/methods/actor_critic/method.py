"""Off-policy learning: warm up, then update at a fixed ratio to the environment's steps."""

from collections.abc import Iterator, Sequence

import numpy as np

from rl_robot.core.experience import Batch, Episode, Replay
from rl_robot.core.settings import Settings
from rl_robot.methods.actor_critic.learner import ActorCritic
from rl_robot.methods.actor_critic.sac import Sac
from rl_robot.methods.actor_critic.td3 import Td3
from rl_robot.methods.imitation.shown import shown_episodes
from rl_robot.methods.interface import Method, Metrics
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.buffer import replay_of
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.rig import Rig
from rl_robot.tasks.observation import OBSERVATION_SIZE

SAMPLE_SIZE = 2048  # transitions fetched at a time, since the replay may be in another process


class OffPolicy(Method):
    """Random actions until the first update. Any demonstrations fill half of each batch."""

    learner_class: type[ActorCritic]

    def __init__(self, settings: Settings, rig: Rig, random: np.random.Generator) -> None:
        super().__init__(settings, rig, random)
        self.learner = self.learner_class(OBSERVATION_SIZE, ACTIONS, settings.learner, random)
        shown = self.demonstrations()
        self.shown = [replay_of(shown, settings, random)] if shown else []

    def demonstrations(self) -> list[Episode]:
        return shown_episodes(self.settings, self.rig)

    def explore(self) -> tuple[Policy, Exploration]:
        is_warm = self.learner.updates > 0
        return self.policy(), self.learner.exploration() if is_warm else Exploration("uniform")

    def learn(self, replay: Replay, steps: int) -> Metrics:
        settings, sources = self.settings.learner, [replay, *self.shown]
        due = int(steps * settings.updates_per_step) - self.learner.updates
        if steps < settings.warm_up_steps or due <= 0:
            return {}
        if self.learner.updates == 0:
            self.end_warm_up(sources)
        return self.update_many(sources, due)

    def update_many(self, sources: Sequence[Replay], count: int) -> Metrics:
        size = self.settings.learner.batch_size
        losses = [self.update(batch) for batch in batches(sources, count, size)]
        return {"critic_loss": float(np.mean(losses))}

    def end_warm_up(self, sources: Sequence[Replay]) -> None:
        self.learner.fit_normaliser(next(batches(sources, 1, SAMPLE_SIZE)).observations)

    def update(self, batch: Batch) -> float:
        return self.learner.update(batch)

    def policy(self) -> Policy:
        return self.learner.policy()


class SacMethod(OffPolicy):
    learner_class = Sac


class Td3Method(OffPolicy):
    learner_class = Td3


def batches(sources: Sequence[Replay], count: int, size: int) -> Iterator[Batch]:
    """Each batch holds an equal share from each source, in their order."""
    together, share = max(SAMPLE_SIZE // size, 1), -(-size // len(sources))
    for first in range(0, count, together):
        number = min(together, count - first)
        blocks = [source.sample(number * share) for source in sources]
        columns = (
            np.hstack([part.reshape(number, share, *part.shape[1:]) for part in parts])
            for parts in zip(*blocks, strict=True)
        )
        yield from map(Batch, *columns)
