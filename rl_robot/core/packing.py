"""One encoding for files and messages: a JSON header and named arrays, in safetensors."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from rl_robot.core.arrays import Array

Header = dict[str, Any]


class Message(NamedTuple):
    header: Header
    arrays: dict[str, Array]

    def plus(self, **header: object) -> "Message":
        return Message(self.header | header, self.arrays)


def pack(header: Header, arrays: Mapping[str, Array]) -> bytes:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return safetensors.numpy.save({**contiguous, "header": text})


def unpack(data: bytes) -> tuple[Header, dict[str, Array]]:
    """The inverse of `pack`. Anything else raises ValueError; nothing in it is ever run."""
    try:
        arrays = safetensors.numpy.load(data)
        return dict(json.loads(arrays.pop("header").tobytes())), arrays
    except (safetensors.SafetensorError, KeyError, TypeError, RecursionError) as error:
        raise ValueError("it is cut short or of another kind") from error
