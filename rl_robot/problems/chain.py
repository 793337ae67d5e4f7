"""A chain that random actions do not get to the end of (Osband and others, 2016)."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit

LEFT, RIGHT = 0, 1
SMALL_REWARD, LARGE_REWARD = 0.001, 1.0
SPARE_STEPS = 10  # of an episode that goes straight to the far end
MAX_STATES = 990  # so that an episode fits in the usual time limit


class Chain(gymnasium.Env[int, int]):
    """Episodes start at the left. Pushing against that end pays little, and the other much."""

    reward_threshold = SPARE_STEPS * LARGE_REWARD  # the best possible

    def __init__(self, states: int) -> None:
        if not isinstance(states, int) or not 2 <= states <= MAX_STATES:
            raise ValueError(f"states must be a whole number from 2 to {MAX_STATES}")
        last = states - 1
        self.observation_space, self.action_space = Discrete(states), Discrete(2)  # type: ignore[assignment]
        self.max_episode_steps = last + SPARE_STEPS
        # As in Gymnasium's toy tasks: each outcome's probability, successor, reward and ending.
        self.P = {
            state: {
                LEFT: [(1.0, max(state - 1, 0), SMALL_REWARD * (state == 0), False)],
                RIGHT: [(1.0, min(state + 1, last), LARGE_REWARD * (state == last), False)],
            }
            for state in range(states)
        }

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = 0
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        ((_, self._state, reward, terminated),) = self.P[self._state][action]
        return self._state, reward, terminated, False, {}


def make_chain(states: int = 20) -> gymnasium.Env[int, int]:
    """With a time limit that depends on its length, which registering it could not give."""
    chain = Chain(states)
    return TimeLimit(chain, chain.max_episode_steps)
