"""Any Gymnasium task as a problem for learners."""

import importlib
import math
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message
from rl_robot.core.plugins import load_plugin
from rl_robot.problems.problem import Environment, Problem
from rl_robot.problems.settings import GymSettings

DEFAULT_STEPS = 1000  # of an episode, where the task sets no limit
MAX_OBSERVATION_SIZE = 4096
WIDEST_RANGE = 50.0  # wider bounds say nothing of an entry's scale
LEAST_STD_SHARE = 0.05  # of an entry's range


class GymProblem(Problem):
    def __init__(self, name: str, settings: GymSettings) -> None:
        self.name, self.settings, self.action_repeat = name, settings, settings.action_repeat
        with closing(self.make_environment()) as flat:
            assert isinstance(flat, FlatEnvironment)
            self.observation_space, actions = flat.box, flat.env.action_space
            self.raw_observation_space, spec = flat.env.observation_space, flat.env.spec
            self.has_numbered_states, task = flat.is_numbered, flat.unwrapped
        assert spec
        spans = self.observation_space.high.astype(float) - self.observation_space.low
        self.observation_size = len(spans)
        self.least_std = LEAST_STD_SHARE * np.where((spans > 0) & (spans < WIDEST_RANGE), spans, 1)
        if not isinstance(self.raw_observation_space, spaces.Box | spaces.Dict):
            self.least_std = 1.0
        self.action_count = int(actions.n) if isinstance(actions, spaces.Discrete) else None
        self.action_size = 1 if self.action_count else spaces.flatdim(actions)
        # A task whose limit or threshold depends on its arguments states them itself.
        limit = spec.max_episode_steps or DEFAULT_STEPS
        limit = min(limit, getattr(task, "max_episode_steps", None) or limit)
        self.episode_steps = math.ceil(limit / self.action_repeat)
        self.target_return = getattr(task, "reward_threshold", spec.reward_threshold)

    def description(self) -> Message:
        return Message({"env": self.name, "gym": self.settings.model_dump(mode="json")}, {})

    def known_outcomes(self) -> Array | None:
        """The task's own model `P`, if it has one that describes what a learner meets.

        Rows hold state, action, probability, successor, reward and whether the episode ends.
        """
        with closing(self.make_environment()) as flat:
            task: Any = flat.unwrapped
        states, actions, model = task.observation_space, task.action_space, getattr(task, "P", None)
        is_plain = self.action_repeat == self.settings.reward_delay == 1
        is_plain &= states == self.raw_observation_space  # no wrapper has changed them
        is_finite = isinstance(states, spaces.Discrete) and isinstance(actions, spaces.Discrete)
        if not (is_plain and is_finite and isinstance(model, dict)):
            return None
        rows = [
            (state - states.start, action - actions.start, chance, successor - states.start, *rest)
            for state, by_action in model.items()
            for action, outcomes in by_action.items()
            for chance, successor, *rest in outcomes
        ]
        return np.array(rows, float)

    def make_environment(self, render_mode: str | None = None) -> Environment:
        options: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
        try:
            _register(self.name)
            limit: dict[str, Any] = {
                "max_episode_steps": gymnasium.spec(self.name).max_episode_steps or DEFAULT_STEPS
            }
            options = limit | self.settings.arguments | options
            environment = gymnasium.make(self.name, disable_env_checker=True, **options)
        except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
            raise InputError(f"env: {self.name}: {error}") from error
        return FlatEnvironment(environment, self.settings)


def _register(name: str) -> None:
    if name in gymnasium.registry:
        return
    if name.startswith("dm_control/"):
        importlib.import_module("shimmy")
    elif make := load_plugin("tasks", name):
        gymnasium.register(name, make, max_episode_steps=getattr(make, "max_episode_steps", None))


def _number_ranges(space: spaces.Space[Any]) -> list[tuple[int, int]] | None:
    """The first and last value of each entry, if all are discrete."""
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.start + space.n - 1))]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.flat, (space.start + space.nvec - 1).flat, strict=True))
    if isinstance(space, spaces.Tuple) and all(isinstance(each, spaces.Discrete) for each in space):
        return [(each.start, each.start + each.n - 1) for each in space]
    return None


class FlatEnvironment(gymnasium.Wrapper[Array, Array, Any, Any]):
    """One wrapper for all that `GymSettings` asks, since each wrapper costs time on every step."""

    def __init__(self, env: gymnasium.Env[Any, Any], settings: GymSettings) -> None:
        super().__init__(env)
        self._settings, self._space, actions = settings, env.observation_space, env.action_space
        numbers = None if settings.one_hot else _number_ranges(self._space)
        self.is_numbered = numbers is not None
        self._is_array = self.is_numbered or isinstance(self._space, spaces.Box)
        low, high = self._bounds() if numbers is None else np.array(numbers, np.float32).T
        if not set(settings.hidden) < set(range(len(low))):
            raise InputError(f"gym.hidden: choose some, but not all, of 0 to {len(low) - 1}.")
        self._visible = (
            np.delete(np.arange(len(low)), settings.hidden) if settings.hidden else slice(None)
        )
        self.observation_space = self.box = spaces.Box(
            low[self._visible], high[self._visible], dtype=np.float32
        )
        if isinstance(actions, spaces.Discrete):
            self._first: int | None = int(actions.start)
        elif isinstance(actions, spaces.Box) and actions.is_bounded() and _is_float(actions):
            self._first = None
            self._middle = (actions.high + actions.low) / 2
            self._reach = (actions.high - actions.low) / 2
        else:
            raise InputError(
                f"env: its actions are {actions}. They must be Discrete, or a bounded float Box."
            )

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._owed, self._steps = 0.0, 0
        return self._flat(observation), info

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._first is None:
            command: Any = self._middle + self._reach * action.reshape(self._reach.shape)
        else:
            command = self._first + int(action[0])
        for _ in range(self._settings.action_repeat):
            observation, reward, terminated, truncated, info = self.env.step(command)
            self._owed += float(reward)
            if terminated or truncated:
                break
        self._steps, paid = self._steps + 1, 0.0
        if terminated or truncated or self._steps % self._settings.reward_delay == 0:
            paid, self._owed = self._owed, 0.0
        return self._flat(observation), paid, terminated, truncated, info

    def _flat(self, observation: Any) -> Array:
        flat = observation if self._is_array else spaces.flatten(self._space, observation)
        return np.array(flat, np.float32).ravel()[self._visible]

    def _bounds(self) -> tuple[Array, Array]:
        space = self._space
        if not space.is_np_flattenable or spaces.flatdim(space) > MAX_OBSERVATION_SIZE:
            raise InputError(
                f"env: its observations must be at most {MAX_OBSERVATION_SIZE} numbers."
            )
        box = spaces.flatten_space(space)
        assert isinstance(box, spaces.Box)
        largest = np.finfo(np.float32).max
        return tuple(np.clip(end, -largest, largest).astype("f") for end in (box.low, box.high))  # type: ignore[return-value]


def _is_float(box: spaces.Box) -> bool:
    return np.issubdtype(box.dtype, np.floating)
