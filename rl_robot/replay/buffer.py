"""A ring of n-step transitions, sampled uniformly or by priority."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.file_formats import CHECKPOINT
from rl_robot.core.migration import read_replay
from rl_robot.core.packing import Message
from rl_robot.core.seeds import Stream, random_stream
from rl_robot.core.state import ListOf, Saveable, State, check_lengths, entries, state_of
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.replay.experience import Batch, Episode, with_history
from rl_robot.replay.priorities import SumTree

PRIORITY_EXPONENT, CORRECTION_EXPONENT = 0.6, 0.5
LEAST_ERROR = 1e-3  # so that every transition keeps a chance


class ReplayBuffer(Saveable):
    """Each transition is one row, so that sampling it touches one place in memory.

    With no capacity it keeps only the newest episodes, for methods that never sample.
    """

    # A buffer of demonstrations is as large as their folder was, which may have grown since.
    saved = entries(capacity="_capacity", added="_added", observation_size="_observation_size")
    saved |= entries(random="_random", top_priority="_top_priority")

    def __init__(
        self,
        capacity: int,
        return_steps: int,
        discount: float,
        random: np.random.Generator,
        *,
        memory_steps: int = 1,
        is_prioritised: bool = False,
    ) -> None:
        self._capacity, self._return_steps, self._discount = capacity, return_steps, discount
        self._random, self._memory_steps = random, memory_steps
        self._priorities = SumTree(capacity) if is_prioritised else None
        self._added, self._observation_size, self._top_priority = 0, 0, 1.0
        self._rows = np.empty((0, 0), np.float32)  # until the first episode gives their width
        self._newest: list[Episode] = []

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, episodes: list[Episode]) -> None:
        self._newest = episodes
        for episode in episodes if self._capacity else ():
            windows = with_history(episode.observations, self._memory_steps)
            rows = np.column_stack(self._transitions(replace(episode, observations=windows)))
            rows = rows[-self._capacity :]
            if not self._added:
                self._rows = np.empty((self._capacity, rows.shape[1]), np.float32)
                self._observation_size = windows.shape[1]
            slots = (self._added + np.arange(len(rows))) % self._capacity
            self._rows[slots] = rows
            self._added += len(rows)
            if self._priorities:
                self._priorities.set(slots, self._top_priority)

    def sample(self, size: int) -> Batch:
        if not self._added:
            raise ValueError("The replay buffer is empty.")
        if self._priorities:
            slots = self._priorities.sample(size, self._random)
            weights = self._priorities.weights(slots) ** -CORRECTION_EXPONENT
            weights = (weights / weights.mean()).astype(np.float32)
        else:
            slots, weights = self._random.integers(len(self), size=size), np.ones(size, np.float32)
        serials = slots + (self._added - 1 - slots) // self._capacity * self._capacity
        rows, width = self._rows.take(slots, axis=0), self._observation_size
        middle = rows[:, width:-width]
        parts = rows[:, :width], middle[:, :-2], middle[:, -2], middle[:, -1], rows[:, -width:]
        return Batch(*parts, weights, serials)

    def prioritise(self, serials: Array, errors: Array) -> None:
        is_kept = serials >= self._added - self._capacity  # or its slot holds a newer transition
        if self._priorities and is_kept.any():
            priorities = (errors[is_kept] + LEAST_ERROR) ** PRIORITY_EXPONENT
            self._priorities.set(serials[is_kept] % self._capacity, priorities)
            self._top_priority = max(self._top_priority, float(priorities.max()))

    def newest(self) -> list[Episode]:
        return self._newest

    def save(self, folder: Path, number: int) -> None:
        CHECKPOINT.write(replay_file(folder, number), encode_state(self.state()))

    def restore(self, folder: Path, number: int) -> None:
        CHECKPOINT.read(replay_file(folder, number), self.adopt)

    def adopt(self, stored: Message) -> None:
        """Load what a checkpoint's file holds."""
        self.load_state((read_replay if stored.header["version"] == 1 else decode_state)(stored))

    def state(self) -> State:
        """Without the slots that are still empty."""
        priorities = self._priorities and self._priorities.weights(np.arange(len(self)))
        held = {"rows": self._rows[: len(self)], "priorities": priorities, "newest": self._newest}
        return super().state() | dict(state_of(held))

    def load_state(self, state: State) -> None:
        blanks = {"rows": np.empty((0, 0)), "priorities": self._priorities and np.empty(0)}
        own = self.load_entries(state, **blanks, newest=ListOf(Episode))
        rows, priorities, self._newest = own.values()
        check_lengths("rows", len(rows), len(self))
        for each in self._newest:
            steps = len(each.observations) - 1, len(each.actions), len(each.rewards)
            check_lengths("newest", *steps)
            if len(rows):  # each holds two observations, an action, a return and a discount
                width = 2 * self._observation_size + each.actions.shape[1] + 2
                check_lengths("rows", rows.shape[1], width)
        self._rows = np.empty((self._capacity, rows.shape[1]), np.float32)
        self._rows[: len(self)] = rows
        if self._priorities:
            self._priorities = SumTree(self._capacity)
            self._priorities.set(np.arange(len(self)), priorities)

    def _transitions(self, episode: Episode) -> tuple[Array, ...]:
        steps, horizon = len(episode.rewards), self._return_steps
        weights = self._discount ** np.arange(horizon)
        returns = np.convolve(episode.rewards, weights[::-1])[horizon - 1 :]
        starts = np.arange(steps)
        ends = np.minimum(starts + horizon, steps)
        has_future = (ends < steps) | (not episode.is_terminated)
        discounts = self._discount ** (ends - starts) * has_future
        observations = episode.observations
        return observations[:-1], episode.actions, returns, discounts, observations[ends]


def replay_file(folder: Path, number: int) -> Path:
    return folder / f"replay-{number}.safetensors"


def make_replay(
    settings: Settings, episodes: Sequence[Episode] = (), random: np.random.Generator | None = None
) -> ReplayBuffer:
    """The run's buffer, or one that just holds these episodes."""
    learner = settings.learner
    replay = ReplayBuffer(
        sum(len(episode.rewards) for episode in episodes) or learner.replay_capacity,
        learner.return_steps,
        settings.reward.discount,
        random or random_stream(settings.seed, Stream.REPLAY),
        memory_steps=learner.memory_steps,
        is_prioritised=learner.prioritised,
    )
    replay.add(list(episodes))
    return replay
