"""Independent random streams from one seed."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    METHOD = 0
    REPLAY = 1
    EXPLORATION = 2
    STOPPING = 3  # the evaluations that end a run
    TEST = 4  # `rl-robot evaluate`, whose episodes training has therefore never seen
    DEMONSTRATIONS = 5


def random_stream(seed: int, stream: Stream) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[stream.value]))


def episode_seeds(random: np.random.Generator, count: int) -> list[int]:
    return list(random.integers(2**63, size=count).tolist())


def unseen_seeds(seed: int, count: int) -> list[int]:
    """Of the episodes that test a policy."""
    return episode_seeds(random_stream(seed, Stream.TEST), count)
