"""SkiLD (Pertsch and others, 2021): SAC over learned skills, guided by demonstrations.

Every episode in the folder teaches skills, and those that succeed are the demonstrations.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.errors import InputError
from rl_robot.core.state import State, entries
from rl_robot.methods.actor_critic.sac import Sac
from rl_robot.methods.imitation.demos import demo_episodes
from rl_robot.methods.imitation.discriminator import Discriminator
from rl_robot.methods.imitation.regression import BATCH, cosine_decay
from rl_robot.methods.imitation.skill_model import Segments, SkillModel, plain_code
from rl_robot.methods.interface import Method, Metrics, Stages
from rl_robot.methods.parts.device import as_array, as_tensor, use_device
from rl_robot.methods.parts.distributions import gaussian_of
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.off_policy import SAMPLE_SIZE, replay_updates, updates_due
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.policies.skills import SkillPolicy
from rl_robot.replay.buffer import ReplayBuffer
from rl_robot.replay.experience import Episode, Replay

LEARNING_RATE = 3e-3  # before RL
DISCRIMINATOR_REWARD = 0.002  # a step, for each nat by which a state looks demonstrated
CRITIC_HEAD_START = 1000  # updates before the actor follows it


class GuidedSac(Sac):
    """SAC whose entropy bonus gives way to a pull towards the skills that the data suggests."""

    saved = entries("prior", "posterior", "discriminator")
    prior: Mlp  # over the skills of all episodes
    posterior: Mlp  # over those of the demonstrations
    discriminator: Discriminator

    def penalised_actions(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The posterior guides where a state looks demonstrated, and the prior elsewhere."""
        with torch.no_grad():
            likeness = self.discriminator.logits(observations).sigmoid()
            guides = [gaussian_of(each, observations) for each in (self.prior, self.posterior)]
        own = gaussian_of(self.actor, observations)
        from_prior, from_posterior = (own.kl_divergence(guide) for guide in guides)
        return own.sample(self.noise(own.mean)).tanh(), from_prior.lerp(from_posterior, likeness)


class Skild(Method):
    saved = entries(skills="_model", learner="_learner", replay="_skills")
    preparation_stages = 2

    def setup(self) -> None:
        settings, problem, random = self.settings, self.problem, self.random
        use_device(settings.device)
        model = SkillModel(settings, problem, random) if settings.imitation.skills else None
        self._model = model
        self._steps, size = (model.steps, model.size) if model else (1, problem.action_size)
        episodes = demo_episodes(settings, self.rig)
        demos = [each for each in episodes if each.is_success and len(each.actions) >= self._steps]
        if not demos:
            raise InputError(f"{settings.demos}: skild needs a demonstration that succeeds.")
        self._recorded, self._demos = (Segments(each, self._steps) for each in (episodes, demos))
        self._learner = GuidedSac(problem.observation_size, size, settings.learner, random)
        horizon = math.ceil(settings.learner.return_steps / self._steps)
        discount = settings.reward.discount**self._steps
        self._skills = ReplayBuffer(settings.learner.replay_capacity, horizon, discount, random)

    def prepare(self, replay: Replay) -> Stages:
        learner, model = self._learner, self._model
        observations = self._recorded.sample(SAMPLE_SIZE, self.random)[0][:, 0]
        learner.fit_normaliser(observations, self.problem.least_std)
        if model:

            def skill_loss() -> Tensor:
                noise = learner.noise(torch.empty(BATCH, model.size))
                return model.loss(*self._sample(self._recorded), noise)

            yield "learning skills", {"loss": self._fit(skill_loss, model.encoder, model.decoder)}
        self._add_guides()

        def guidance_loss() -> Tensor:
            recorded, demos = self._sample(self._recorded), self._sample(self._demos)
            learner.discriminator.update(recorded[0][:, 0], demos[0][:, 0])
            return self._kl_loss(learner.prior, *recorded) + self._kl_loss(learner.actor, *demos)

        loss = self._fit(guidance_loss, learner.prior, learner.actor)
        learner.posterior = learner.actor.copy()  # so the policy starts as the posterior
        yield "learning when to use them", {"loss": loss}

    def explore(self) -> tuple[Policy, Exploration]:
        return self.policy(), self._learner.exploration()

    def learn(self, replay: Replay, steps: int) -> Metrics:
        learner = self._learner
        update = partial(learner.update, actor_too=learner.updates >= CRITIC_HEAD_START)
        due = updates_due(learner, steps)
        return replay_updates([self._skills], due, self.settings, update) if due else {}

    def review(self, replay: Replay) -> Metrics:
        self._skills.add([self._by_skill(episode) for episode in replay.newest()])
        return {}

    def policy(self) -> Policy:
        selector, model = self._learner.policy(), self._model
        if model is None:
            return selector
        assert isinstance(selector, MlpPolicy)
        return SkillPolicy.of(
            selector, model.decoder.sizes, model.decoder.parameters(), model.steps
        )

    def load_state(self, state: State) -> None:
        self._add_guides()
        super().load_state(state)

    def _add_guides(self) -> None:
        learner = self._learner
        learner.prior, learner.posterior = learner.actor.copy(), learner.actor.copy()
        learner.discriminator = Discriminator(self.settings.imitation, learner)
        learner.target_penalty = self.settings.imitation.target_divergence

    @torch.no_grad()
    def _by_skill(self, episode: Episode) -> Episode:
        """One step for each skill, with the discriminator's reward added."""
        learner = self._learner
        logits = learner.discriminator.logits(learner.normalise(episode.observations[1:]))
        rewards = episode.rewards + DISCRIMINATOR_REWARD * as_array(logits.clamp(-5, 5))
        steps = np.arange(len(rewards))
        discounted = rewards * self.settings.reward.discount ** (steps % self._steps)
        starts = steps[:: self._steps]
        return Episode(
            episode.observations[[*starts, -1]],
            np.tanh(episode.drawn) if self._model else episode.actions,
            np.add.reduceat(discounted, starts),
            episode.is_terminated,
        )

    def _sample(self, segments: Segments) -> tuple[Tensor, Tensor]:
        observations, actions = segments.sample(BATCH, self.random)
        return self._learner.normalise(observations), as_tensor(actions)

    def _kl_loss(self, guide: Mlp, observations: Tensor, actions: Tensor) -> Tensor:
        with torch.no_grad():
            code = (self._model.encode if self._model else plain_code)(observations, actions)
        return code.kl_divergence(gaussian_of(guide, observations[:, 0])).mean()

    def _fit(self, loss_of: Callable[[], Tensor], *networks: Mlp) -> float:
        optimiser, updates = Optimiser(LEARNING_RATE, *networks), self.settings.imitation.updates
        for update in range(updates):
            optimiser.learning_rate = LEARNING_RATE * cosine_decay(update / updates)
            loss = loss_of()
            optimiser.descend(loss)
        return float(as_array(loss))
