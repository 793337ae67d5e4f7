"""Proximal policy optimisation (Schulman and others, 2017)."""

from torch import Tensor

from rl_robot.methods.on_policy.method import ActorBatch, OnPolicy
from rl_robot.methods.parts.device import as_tensor


class Ppo(OnPolicy):
    def improve(self, batch: ActorBatch) -> None:
        epochs = self.settings.on_policy.actor_epochs
        for numbers in self.learner.batches(len(batch.features), epochs):
            rows = as_tensor(numbers).long()
            part = ActorBatch(*(column.index_select(0, rows) for column in batch))
            self.optimiser.descend(-self.objective(part))

    def surrogate(self, ratios: Tensor, advantages: Tensor) -> Tensor:
        reach = self.settings.on_policy.clip_range
        return (ratios * advantages).minimum(ratios.clamp(1 - reach, 1 + reach) * advantages)
