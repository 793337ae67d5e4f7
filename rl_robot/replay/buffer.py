"""A ring of n-step transitions, sampled uniformly."""

import numpy as np

from rl_robot.core.experience import Batch, Episode
from rl_robot.core.seeds import Stream, random_stream
from rl_robot.core.settings import Settings


class ReplayBuffer:
    """Each transition is one row, so that sampling it touches one place in memory."""

    def __init__(
        self, capacity: int, return_steps: int, discount: float, random: np.random.Generator
    ) -> None:
        self._capacity, self._return_steps, self._discount = capacity, return_steps, discount
        self._random = random
        self._added = 0
        self._newest: list[Episode] = []

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, episodes: list[Episode]) -> None:
        self._newest = episodes
        for episode in episodes:
            rows = np.column_stack(self._transitions(episode))[-self._capacity :]
            if not self._added:
                self._rows = np.empty((self._capacity, rows.shape[1]), np.float32)
                self._observation_size = episode.observations.shape[1]
            self._rows[(self._added + np.arange(len(rows))) % self._capacity] = rows
            self._added += len(rows)

    def sample(self, size: int) -> Batch:
        if not self._added:
            raise ValueError("The replay buffer is empty.")
        rows = self._rows.take(self._random.integers(len(self), size=size), axis=0)
        width = self._observation_size
        middle = rows[:, width:-width]
        return Batch(
            rows[:, :width], middle[:, :-2], middle[:, -2], middle[:, -1], rows[:, -width:]
        )

    def newest(self) -> list[Episode]:
        return self._newest

    def _transitions(self, episode: Episode) -> Batch:
        steps, horizon = len(episode.rewards), self._return_steps
        weights = self._discount ** np.arange(horizon)
        returns = np.convolve(episode.rewards, weights[::-1])[horizon - 1 :]
        starts = np.arange(steps)
        ends = np.minimum(starts + horizon, steps)
        discounts = self._discount ** (ends - starts) * (
            (ends < steps) | (not episode.is_terminated)
        )
        observations = episode.observations
        return Batch(observations[:-1], episode.actions, returns, discounts, observations[ends])


def make_replay(settings: Settings) -> ReplayBuffer:
    return ReplayBuffer(
        settings.learner.replay_capacity,
        settings.learner.return_steps,
        settings.reward.discount,
        random_stream(settings.seed, Stream.REPLAY),
    )


def replay_of(
    episodes: list[Episode], settings: Settings, random: np.random.Generator
) -> ReplayBuffer:
    """A buffer that just holds these episodes."""
    size = sum(len(episode.rewards) for episode in episodes)
    replay = ReplayBuffer(size, settings.learner.return_steps, settings.reward.discount, random)
    replay.add(episodes)
    return replay
