"""How a Gymnasium task is made and presented."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from rl_robot.core.section import Section

# No colon, since Gymnasium would import what stands before it.
GymId = Annotated[str, Field(pattern=r"^[\w./-]+$", max_length=200)]


class GymSettings(Section):
    """A policy file holds these too."""

    arguments: dict[str, Any] = Field(default={})
    """For `gymnasium.make`, as in `gym.arguments.is_slippery=false`."""
    hidden: list[NonNegativeInt] = Field(default=[])
    """Entries of the observation that the policy does not get, counted from 0."""
    action_repeat: int = Field(default=1, ge=1, le=100)
    """Steps for which each action is held. All of them count."""
    reward_delay: PositiveInt = 1
    """Rewards are saved up, and paid after this many steps or at the episode's end."""
    one_hot: bool = True
    """Whether a discrete observation becomes a vector. Tabular methods take its number."""

    @field_validator("arguments")
    @classmethod
    def _read_numbers(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: _as_typed(value) for name, value in arguments.items()}

    @property
    def changes_the_task(self) -> bool:
        return bool(self.arguments or self.hidden) or max(self.action_repeat, self.reward_delay) > 1


def _as_typed(value: Any) -> Any:
    """Config files give numbers as text, and no schema says which these are."""
    if isinstance(value, list):
        return list(map(_as_typed, value))
    for kind in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return kind(value)
    return value
