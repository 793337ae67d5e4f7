"""Off-policy learning: warm up, then update at a fixed ratio to the environment's steps."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.state import entries
from rl_robot.methods.interface import Method, Metrics, Stages
from rl_robot.methods.parts.device import use_device
from rl_robot.methods.parts.disagreement import Disagreement
from rl_robot.methods.parts.explorer import Explorer
from rl_robot.methods.parts.value_learner import ValueLearner
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Batch, Episode, Replay

SAMPLE_SIZE = 2048  # transitions fetched at a time, since the replay may be in another process
SCALE_SAMPLE = 1024
USUAL_VALUE = 10.0  # larger rewards are scaled down until values are about this


class OffPolicy(Method):
    """Random actions until the first update. Any demonstrations fill half of each batch."""

    saved = entries(
        "learner", "demos", "explorer", "reward_scale", steps="_steps", curiosity="_curiosity"
    )

    def setup(self) -> None:
        settings = self.settings
        use_device(settings.device)
        self.learner = self.make_learner()
        episodes = self.demonstrations()
        self.demos = [make_replay(settings, episodes, self.random)] if episodes else []
        is_wanted = bool(episodes and settings.imitation.widened_episodes)
        self.widens = is_wanted and self.rig.task.plans_once
        self.preparation_stages = int(self.widens)
        self.explorer, self.reward_scale, self._steps = Explorer(self.learner), 1.0, 0
        is_curious = settings.learner.disagreement_bonus
        self._curiosity = Disagreement(self.learner) if is_curious else None

    @abstractmethod
    def make_learner(self) -> ValueLearner: ...

    def continuous_sizes(self) -> tuple[int, int]:
        """Of observations and actions."""
        if self.problem.action_count:
            raise InputError(
                f"{self.settings.method} does not go with {self.settings.env}, whose actions are "
                "discrete. Try dqn, rainbow or ppo."
            )
        return self.problem.observation_size, self.problem.action_size

    def demonstrations(self) -> list[Episode]:
        if self.settings.demos is None:
            return []
        from rl_robot.methods.imitation.demos import demo_episodes  # imports the rig's kernels

        return demo_episodes(self.settings, self.rig)

    def prepare(self, replay: Replay) -> Stages:
        """Put widened demonstrations beside the real ones, if any can be made to succeed."""
        if not self.widens:
            return
        from rl_robot.methods.imitation.widening import widen_demos

        lesson, figures = widen_demos(self.settings, self.rig, self.random)
        yield "widening demonstrations", figures
        if lesson:
            episodes = self.demonstrations() + lesson.episodes
            self.demos = [make_replay(self.settings, episodes, self.random)]
            yield from self.start_from(lesson.observations, lesson.actions)

    def start_from(self, observations: Array, actions: Array) -> Stages:
        """Learn to take these actions, if this kind of learner can be told so."""
        yield from ()

    def explore(self) -> tuple[Policy, Exploration]:
        if self.learner.updates:
            return self.explorer.explore(self._steps)
        return self.policy(), Exploration.coloured("uniform", self.settings.learner)

    def learn(self, replay: Replay, steps: int) -> Metrics:
        sources, self._steps = [replay, *self.demos], steps
        if not (due := updates_due(self.learner, steps)):
            return {}
        if self.learner.updates == 0:
            self.end_warm_up(sources)
        if self.problem.rig is None:
            self._scale_rewards(replay)
        return replay_updates(sources, due, self.settings, self.update)

    def end_warm_up(self, sources: Sequence[Replay]) -> None:
        samples = [source.sample(SAMPLE_SIZE // len(sources)) for source in sources]
        observations = np.vstack([each.observations for each in samples])
        self.learner.fit_normaliser(observations, self.problem.least_std)

    def _scale_rewards(self, replay: Replay) -> None:
        """Again whenever values have doubled, since a sparse reward shows its size late."""
        span = max(1 - self.settings.reward.discount**self.settings.learner.return_steps, 1e-3)
        batch = replay.sample(SCALE_SAMPLE)
        value = self.reward_scale * float(np.sqrt(np.mean(batch.weights * batch.returns**2))) / span
        if value > USUAL_VALUE * (2 if self.learner.updates else 1):
            self.reward_scale *= USUAL_VALUE / value
            if self.learner.updates:
                self.learner.scale_values(USUAL_VALUE / value)

    def update(self, batch: Batch) -> Array:
        """Returns each transition's error."""
        returns, learner = batch.returns * self.reward_scale, self.learner
        if self._curiosity:
            steps = batch.observations, batch.actions, batch.next_observations
            returns = returns + self._curiosity.learn(*steps)
        self.explorer.observations = batch.observations
        return learner.update(batch._replace(returns=returns), actor_too=self.updates_actor())

    def updates_actor(self) -> bool:
        return True

    def policy(self) -> Policy:
        return self.learner.policy()


def updates_due(learner: ValueLearner, steps: int) -> int:
    due = int(steps * learner.settings.updates_per_step) - learner.updates
    return max(due, 0) if steps >= learner.settings.warm_up_steps else 0


def replay_updates(
    sources: Sequence[Replay], count: int, settings: Settings, update: Callable[[Batch], Array]
) -> Metrics:
    """Make `count` updates. Each batch holds an equal share from each source, in their order."""
    size, total = settings.learner.batch_size, 0.0
    together, share = max(SAMPLE_SIZE // size, 1), -(-size // len(sources))
    for first in range(0, count, together):
        number = min(together, count - first)
        blocks = [source.sample(number * share) for source in sources]
        columns = (
            np.hstack([part.reshape(number, share, *part.shape[1:]) for part in parts])
            for parts in zip(*blocks, strict=True)
        )
        errors = np.array([update(batch) for batch in map(Batch, *columns)])
        total += float(errors.mean()) * number
        if settings.learner.prioritised:
            for source, block, own in zip(
                sources, blocks, np.hsplit(errors, len(sources)), strict=True
            ):
                source.prioritise(block.serials, own.ravel())
    return {"critic_error": total / count}
