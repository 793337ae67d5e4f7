"""Off-policy learning: warm up, then update at a fixed ratio to the environment's steps."""

from collections.abc import Iterator

import numpy as np

from rl_robot.core.experience import Batch, Replay
from rl_robot.core.settings import Settings
from rl_robot.methods.actor_critic.learner import ActorCritic
from rl_robot.methods.actor_critic.sac import Sac
from rl_robot.methods.actor_critic.td3 import Td3
from rl_robot.methods.interface import Metrics
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.rig import Rig
from rl_robot.tasks.observation import OBSERVATION_SIZE

SAMPLE_SIZE = 2048  # transitions fetched at a time, since the replay may be in another process


class OffPolicy:
    """From scratch, with random actions until the first update."""

    learner_class: type[ActorCritic]
    preparation_stages = 0

    def __init__(self, settings: Settings, rig: Rig, random: np.random.Generator) -> None:
        self.settings = settings
        self.learner = self.learner_class(OBSERVATION_SIZE, ACTIONS, settings.learner, random)

    def prepare(self, replay: Replay) -> Iterator[tuple[str, Metrics]]:
        yield from ()

    def learn(self, replay: Replay, steps: int) -> Metrics:
        settings = self.settings.learner
        due = int(steps * settings.updates_per_step) - self.learner.updates
        if steps < settings.warm_up_steps or due <= 0:
            return {}
        if self.learner.updates == 0:
            self.end_warm_up(replay)
        losses = [self.update(batch) for batch in _batches(replay, due, settings.batch_size)]
        return {"critic_loss": float(np.mean(losses))}

    def end_warm_up(self, replay: Replay) -> None:
        self.learner.fit_normaliser(replay.sample(SAMPLE_SIZE).observations)

    def update(self, batch: Batch) -> float:
        return self.learner.update(batch)

    def policy(self) -> MlpPolicy:
        return self.learner.policy()

    def exploration(self) -> Exploration:
        return self.learner.exploration() if self.learner.updates else Exploration("uniform")


class SacMethod(OffPolicy):
    learner_class = Sac


class Td3Method(OffPolicy):
    learner_class = Td3


def _batches(replay: Replay, count: int, size: int) -> Iterator[Batch]:
    together = max(SAMPLE_SIZE // size, 1)
    for first in range(0, count, together):
        block = replay.sample(min(together, count - first) * size)
        for start in range(0, len(block.returns), size):
            yield Batch(*(column[start : start + size] for column in block))
