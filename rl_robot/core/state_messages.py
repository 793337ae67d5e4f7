"""A state as a message: its tree in the header, and each array under its path in that tree."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.packing import Message
from rl_robot.core.state import State, StateError, is_policy

ARRAY = ["array"]  # what stands for one in the tree


def encode_state(state: State) -> Message:
    """Raises StateError for a value that no state can hold."""
    arrays: dict[str, Array] = {}

    def encode(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biuf":
            arrays[path] = value
            return ARRAY
        if is_policy(value):
            return ["policy", value.kind, encode(value.arrays(), path)]
        if isinstance(value, dict) and all(isinstance(name, str) for name in value):
            return {name: encode(each, f"{path}/{name}") for name, each in value.items()}
        if isinstance(value, list | tuple):
            items = (encode(each, f"{path}/{at}") for at, each in enumerate(value))
            return [type(value).__name__, *items]
        if not isinstance(value, int | float | str | None):
            raise StateError(f"is a {type(value).__name__}, which cannot be stored", path)
        return value

    return Message({"state": encode(state, "state")}, arrays)


def decode_state(message: Message, policy_kinds: Mapping[str, Any] = {}) -> State:
    unused = dict(message.arrays)

    def decode(node: Any, path: str) -> Any:
        match node:
            case ["array"] if path in unused:
                return unused.pop(path)
            case ["policy", kind, dict(names)] if kind in policy_kinds:
                arrays = decode(dict.fromkeys(names, ARRAY), path)
                policy = policy_kinds[kind].from_arrays(arrays)
                if policy.arrays().keys() == names.keys():
                    return policy
            case dict():
                return {name: decode(each, f"{path}/{name}") for name, each in node.items()}
            case ["list" | "tuple" as kind, *items]:
                values = [decode(each, f"{path}/{at}") for at, each in enumerate(items)]
                return values if kind == "list" else tuple(values)
        if isinstance(node, list):
            raise StateError("is missing" if node == ARRAY else "is of an unknown kind", path)
        return node

    state = dict(decode(message.header["state"], "state"))
    for path in unused:
        raise StateError("is not expected", path)
    return state
