"""Acting without Q. A flow says where to go up V, and an inverse model says how.

Not every change of state can be had. So the flow is judged by where a forward model says that its
action leads, as in D3G (Edwards and others, 2020), and the same step gives V its targets.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.state import entries
from rl_robot.methods.parts.device import as_tensor
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.off_policy import OffPolicy
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.methods.parts.value_learner import Bootstrap, ValueLearner
from rl_robot.policies.skills import SkillPolicy
from rl_robot.replay.experience import Batch

CONSISTENCY = 0.1  # the weight on a flow's distance from the change that it really gets
LONGEST_FLOW = 4.0  # in standard deviations of a step's change


@dataclass(eq=False)
class ValueFlow(ValueLearner):
    discount: float

    saved = entries(
        "inverse", "model", "flow_optimiser", "model_optimiser", "flow_scale", flow="acting"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        settings, random, size = self.settings, self.random, self.observation_size
        layers, action_size = settings.critic_layers, self.action_size
        self.acting = self.acting_network(settings.actor_layers, size)
        self.inverse = Mlp.initialise([2 * size, *settings.actor_layers, action_size], 1, random)
        self.model = Mlp.initialise([size + action_size, *layers, size + 2], 1, random)
        self.use_critics(self.critic_network(size, 1, settings.critics))
        self.flow_optimiser = Optimiser(settings.actor_learning_rate, self.acting)
        self.model_optimiser = Optimiser(settings.critic_learning_rate, self.inverse, self.model)
        self.flow_scale = as_tensor(np.ones(size))  # of a flow of 1, in normalised observations

    def q_values(self, features: Tensor, actions: Array) -> Tensor:
        return self.critics(features)

    def target_value(self, critics: Mlp, features: Tensor) -> tuple[Tensor, None]:
        return self.min_of_two(critics(features)), None

    def bootstrap(self, critics: Mlp, features: Tensor, batch: Batch) -> Bootstrap:
        with torch.no_grad():
            flow = self.acting(features)[0].tanh()
            change, rewards, discounts = self._predict(features, flow)
        return rewards, discounts, self.min_of_two(critics(features + change * self.flow_scale))

    def update_actor(self, features: Tensor, batch: Batch) -> None:
        moved = self.normalise(batch.next_observations) - features
        if self.updates == 1:
            self.flow_scale = LONGEST_FLOW * moved.square().mean(dim=0).sqrt().clamp(min=1e-3)
        change, actions = moved / self.flow_scale, as_tensor(batch.actions)
        ending = as_tensor(np.column_stack([batch.returns, batch.discounts > 0]))
        predicted = self.model(torch.cat([features, actions], dim=1))[0]
        guessed = self.inverse(torch.cat([features, change], dim=1))[0].tanh()
        wanted = torch.cat([change, ending], dim=1)
        self.model_optimiser.descend(
            (predicted - wanted).square().mean() + (guessed - actions).square().mean()
        )

        flow = self.acting(features)[0].tanh()
        change, rewards, discounts = self._predict(features, flow)
        values = self.critics(features + change * self.flow_scale, frozen=True).mean(dim=(0, 2))
        inconsistency = (flow - change.detach()).square().mean()
        self.flow_optimiser.descend(
            CONSISTENCY * inconsistency - (rewards + discounts.detach() * values).mean()
        )

    def policy(self, parameters: Array | None = None) -> SkillPolicy:
        parameters = self.acting.parameters() if parameters is None else parameters
        flow = self.export(self.acting.sizes, parameters, self.feature_size)
        return SkillPolicy.of(flow, self.inverse.sizes, self.inverse.parameters(), skill_steps=1)

    def _predict(self, features: Tensor, flow: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The change, reward and discount that following a flow brings."""
        actions = self.inverse(torch.cat([features, flow], dim=1), frozen=True)[0].tanh()
        outputs = self.model(torch.cat([features, actions], dim=1), frozen=True)[0]
        return outputs[:, :-2], outputs[:, -2], self.discount * outputs[:, -1].clamp(0, 1)


class FlowMethod(OffPolicy):
    def make_learner(self) -> ValueFlow:
        settings = self.settings
        if settings.learner.return_steps != 1:
            raise InputError(
                "learner.return_steps does not go with value-flow, whose models span one step."
            )
        discount = settings.reward.discount
        return ValueFlow(*self.continuous_sizes(), settings.learner, self.random, discount)
