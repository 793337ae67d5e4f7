"""A graph of objects as a header and arrays, so that no method needs code to be resumed.

It is no pickle. Reading calls nothing that the data names: it makes numbers, containers, arrays and
bare instances of trusted packages' classes, and sets their attributes. Shared objects stay shared,
as do arrays and tensors on the same memory. A class may trim itself with `__getstate__`.
"""

import importlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from rl_robot.core.arrays import Array
from rl_robot.core.packing import Message

CONTAINERS = {"list": list, "tuple": tuple, "set": set}


def encode_state(
    value: Any, outside: Mapping[str, object], packages: Collection[str] = ("rl_robot",)
) -> Message:
    """Objects in `outside` are only named. Those of other packages' classes raise TypeError."""
    encoder = _Encoder(outside, packages)
    return Message({"state": encoder.encode(value)}, encoder.arrays)


def decode_state(
    message: Message,
    outside: Mapping[str, object],
    packages: Collection[str] = ("rl_robot",),
    make_tensor: Callable[[Array], Any] | None = None,
) -> Any:
    """Raises ValueError for anything but what `encode_state` writes."""
    try:
        return _Decoder(message.arrays, outside, packages, make_tensor).decode(
            message.header["state"]
        )
    except (LookupError, TypeError, AttributeError, ImportError, RecursionError) as error:
        raise ValueError(f"it does not fit this version ({error!r})") from error


class _Encoder:
    def __init__(self, outside: Mapping[str, object], packages: Collection[str]) -> None:
        self._packages = packages
        self.arrays: dict[str, Array] = {}
        self._known: dict[int, list[Any]] = {
            id(value): ["outside", name] for name, value in outside.items()
        }
        self._memory: dict[tuple[object, ...], str] = {}
        self._alive: list[object] = []  # so that no address is used twice

    def encode(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._known:
            return self._known[id(value)]
        self._alive.append(value)
        if type(value).__name__ in CONTAINERS:
            return [type(value).__name__, *map(self.encode, value)]
        if type(value) is dict:
            return ["dict", *([self.encode(key), self.encode(item)] for key, item in value.items())]
        if isinstance(value, np.ndarray | np.generic):
            kind, array = "array" if isinstance(value, np.ndarray) else "scalar", np.asarray(value)
            return [kind, self._store(array, array.ctypes.data, array.strides), array.shape]
        if type(value).__module__ == "torch":
            strides = tuple(step * value.element_size() for step in value.stride())
            name = self._store(value.numpy(force=True), value.data_ptr(), strides)
            return ["tensor", name, tuple(value.shape), value.requires_grad]
        return self._encode_object(value)

    def _encode_object(self, value: Any) -> list[Any]:
        kind, number = f"{type(value).__module__}:{type(value).__qualname__}", len(self._known)
        if kind.partition(":")[0].partition(".")[0] not in (*self._packages, "numpy"):
            raise TypeError(f"a checkpoint cannot hold a {kind}")
        if isinstance(value, BaseModel):
            return ["settings", kind, value.model_dump(mode="json")]
        if isinstance(value, tuple):
            return ["record", kind, *map(self.encode, value)]
        self._known[id(value)] = ["same", number]
        if isinstance(value, np.random.Generator):
            seeds: Any = value.bit_generator.seed_seq  # which `spawn` goes on from
            return ["random", number, value.bit_generator.state, self.encode(seeds.state)]
        return ["object", number, kind, self.encode(value.__getstate__() or {})]

    def _store(self, array: Array, address: int, strides: tuple[int, ...]) -> str:
        self._alive.append(array)
        name = self._memory.setdefault(
            (address, array.shape, strides, array.dtype), str(len(self._memory))
        )
        self.arrays[name] = array
        return name


class _Decoder:
    def __init__(
        self,
        arrays: Mapping[str, Array],
        outside: Mapping[str, object],
        packages: Collection[str],
        make_tensor: Callable[[Array], Any] | None,
    ) -> None:
        self._arrays, self._outside, self._packages = arrays, outside, packages
        self._make_tensor = make_tensor
        self._tensors = dict[str, Any]()
        self._objects = dict[int, Any]()

    def decode(self, node: Any) -> Any:
        match node:
            case ["outside", name]:
                return self._outside[name]
            case ["same", number]:
                return self._objects[number]
            case ["dict", *pairs]:
                return {self.decode(key): self.decode(item) for key, item in pairs}
            case ["array", name, shape]:
                return self._arrays[name].reshape(shape)
            case ["scalar", name, _]:
                return self._arrays[name].flat[0]
            case ["tensor", name, shape, needs_gradient] if self._make_tensor:
                if name not in self._tensors:
                    self._tensors[name] = self._make_tensor(self._arrays[name]).reshape(shape)
                return self._tensors[name].detach().requires_grad_(needs_gradient)
            case ["settings", kind, values]:
                return self._class(kind).model_validate(values)
            case ["record", kind, *items]:
                return tuple.__new__(self._class(kind), map(self.decode, items))
            case ["random", number, state, seeds]:
                self._objects[number] = np.random.default_rng(
                    np.random.SeedSequence(**self.decode(seeds))
                )
                self._objects[number].bit_generator.state = state
                return self._objects[number]
            case ["object", number, kind, attributes]:
                made = self._objects[number] = object.__new__(self._class(kind))
                getattr(made, "__setstate__", made.__dict__.update)(self.decode(attributes))
                return made
            case [kind, *items]:
                return CONTAINERS[kind](map(self.decode, items))
        return node

    def _class(self, kind: str) -> Any:
        module, _, name = kind.replace("core.experience:", "replay.experience:").partition(":")
        if module.partition(".")[0] not in self._packages or "__" in module:
            raise ValueError(f"it holds a foreign {kind[:80]!r}")
        found = getattr(importlib.import_module(module), name)
        if not isinstance(found, type) or found.__module__ != module:
            raise ValueError(f"it holds a foreign {kind[:80]!r}")
        return found
