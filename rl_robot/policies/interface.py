"""What every kind of policy offers."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from rl_robot.core.arrays import Array

Act = Callable[[Array], Array]  # from an observation, or a batch of them, to actions in [-1, 1]


class Policy(Protocol):
    """Immutable, so that threads and episodes can share one. What it remembers lives in `start`."""

    kind: ClassVar[str]

    @property
    def observation_size(self) -> int: ...

    @property
    def action_size(self) -> int: ...

    def start(self) -> Act:
        """Begin an episode, or a batch of them in step."""

    def arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `arrays`. Anything else raises ValueError or KeyError."""


class ArrayFields:
    """Stores a dataclass of arrays, integers and more such dataclasses, by its fields' names."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for name, value in vars(self).items():
            is_part = isinstance(value, ArrayFields)
            arrays |= value.arrays() if is_part else {name: np.atleast_1d(value)}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        def read(name: str, kind: Any) -> Any:
            if hasattr(kind, "from_arrays"):
                return kind.from_arrays(arrays)
            return int(arrays[name].item()) if kind is int else arrays[name]

        return cls(*(read(field.name, field.type) for field in fields(cls)))
