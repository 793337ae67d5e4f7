"""A policy that picks a skill, and lets it run for a few steps."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.policies.interface import Act
from rl_robot.policies.mlp import MlpPolicy

PARTS = ("selector", "decoder")


@dataclass(frozen=True, eq=False)
class SkillPolicy:
    selector: MlpPolicy  # from an observation to a skill
    decoder: MlpPolicy  # from an observation and a skill to an action
    skill_steps: int

    kind: ClassVar[str] = "skills"

    def __post_init__(self) -> None:
        inputs = self.selector.observation_size + self.selector.action_size
        if self.decoder.observation_size != inputs or self.skill_steps < 1:
            raise ValueError("its skills do not fit their decoder")

    @classmethod
    def of(
        cls, selector: MlpPolicy, sizes: Array, parameters: Array, skill_steps: int
    ) -> "SkillPolicy":
        """With a decoder of these layers, which shares the selector's normaliser."""
        ones = np.ones(selector.action_size, np.float32)
        mean, scale = np.append(selector.mean, 0 * ones), np.append(selector.scale, ones)
        return cls(selector, MlpPolicy(sizes, parameters, mean, scale, int(sizes[-1])), skill_steps)

    @property
    def observation_size(self) -> int:
        return self.selector.observation_size

    @property
    def action_size(self) -> int:
        return self.decoder.action_size

    def start(self, select: Act | None = None) -> Act:
        """`select` takes the selector's place, for exploring."""
        select, steps, skill = select or self.selector.act, itertools.count(), np.empty(0)

        def act(observation: Array) -> Array:
            nonlocal skill
            if next(steps) % self.skill_steps == 0:
                skill = select(observation)
            return self.decoder.act(np.concatenate([observation, skill], axis=-1))

        return act

    def arrays(self) -> dict[str, Array]:
        return {"skill_steps": np.array([self.skill_steps])} | {
            f"{part}.{name}": array
            for part in PARTS
            for name, array in getattr(self, part).arrays().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "SkillPolicy":
        selector, decoder = (
            MlpPolicy.from_arrays({key.removeprefix(f"{part}."): arrays[key] for key in arrays})
            for part in PARTS
        )
        return cls(selector, decoder, int(arrays["skill_steps"].item()))
