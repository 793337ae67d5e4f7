"""Explicit state: an object is built from its settings, and then loads what it has learned.

A state is a tree of dicts, lists and tuples. Its leaves are numbers, text, None, arrays and
policies. The newly built object is the template that a stored state must fit.
"""

from collections.abc import Mapping
from dataclasses import is_dataclass
from inspect import signature
from typing import Any, ClassVar

import numpy as np

State = dict[str, Any]


class StateError(ValueError):
    """An entry does not fit. Its `path` grows as the error passes up the tree."""

    def __init__(self, complaint: str, *path: str) -> None:
        super().__init__(f"{'/'.join(path) or 'its state'} {complaint}")
        self.complaint, self.path = complaint, path


def entries(*attributes: str, **named: str) -> dict[str, str]:
    """The attribute behind each stored name. `steps="_steps"` stores one under another name."""
    return {name: name for name in attributes} | named


class Saveable:
    """`saved = entries(...)` lists what changes as it learns. A subclass lists only its own."""

    saved: ClassVar[dict[str, str]] = entries()

    @classmethod
    def all_saved(cls) -> dict[str, str]:
        declared = (vars(each).get("saved", {}) for each in reversed(cls.__mro__))
        return {name: each[name] for each in declared for name in each}

    def state(self) -> State:
        """Its arrays are not copies."""
        return {name: state_of(getattr(self, each)) for name, each in self.all_saved().items()}

    def load_state(self, state: State) -> None:
        """Raises StateError for an entry that is missing, extra or of another shape."""
        self.load_entries(state)

    def load_entries(self, state: State, **templates: Any) -> State:
        """For a class that adds to `state`: returns those entries, checked against `templates`."""
        saved = self.all_saved()
        own = {name: getattr(self, each, None) for name, each in saved.items()}
        values: State = loaded(own | templates, state)
        for name, attribute in saved.items():
            setattr(self, attribute, values.pop(name))
        return values


class ListOf(list[Any]):
    """An empty list that loads as records of one kind, whose fields may have `templates`."""

    def __init__(self, kind: type, **templates: Any) -> None:
        names = () if kind is dict else signature(kind).parameters
        self.kind, self.fields = kind, dict.fromkeys(names) | templates


def check_lengths(name: str, *lengths: int) -> None:
    """For entries that grow together, whose shapes no template can give."""
    if len(set(lengths)) > 1:
        raise StateError(f"has parts whose lengths disagree: {lengths}", name)


def is_policy(value: Any) -> bool:
    return hasattr(value, "from_arrays")


def state_of(value: Any) -> Any:
    if isinstance(value, Saveable):
        return value.state()
    if isinstance(value, np.random.Generator):
        bits: Any = value.bit_generator
        return {"bits": bits.state, "spawned": bits.seed_seq.n_children_spawned}
    if _is_tensor(value):
        return value.numpy(force=True)
    if (fields := _fields(value)) is not None:
        return {name: state_of(each) for name, each in fields.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(state_of, value))
    return value.item() if isinstance(value, np.generic) else value


def loaded(template: Any, stored: Any) -> Any:
    """What takes the template's place. Saveables, generators and tensors are filled in place.

    What is empty in the template may have grown: None, a list, a dict, or an axis of an array.
    """
    fields = _fields(template)
    if isinstance(template, Saveable):
        template.load_state(_fitting({}, stored))
    elif isinstance(template, np.random.Generator):
        now = state_of(template)
        template.bit_generator.state = loaded(now, stored)["bits"]
        template.spawn(max(stored["spawned"] - now["spawned"], 0))
    elif _is_tensor(template):
        template.detach().copy_(template.new_tensor(_fitting(state_of(template), stored)))
    elif isinstance(template, ListOf):
        items = _children([template.fields] * len(_fitting([], stored)), stored)
        return [template.kind(**each) for each in items]
    elif fields is not None:
        names = fields or dict.fromkeys(_fitting({}, stored))
        return type(template)(**_named_children(names, _fitting({}, stored)))
    elif isinstance(stored if template is None else template, list | tuple):
        _fitting(stored if template is None else template, stored)
        return type(stored)(_children(template or [None] * len(stored), stored))
    else:
        return _fitting(template, stored)
    return template


def _named_children(templates: Mapping[str, Any], stored: State) -> State:
    for name in sorted(templates.keys() ^ stored.keys()):
        raise StateError("is missing" if name in templates else "is not expected", name)
    values = {}
    for name, template in templates.items():
        try:
            values[name] = loaded(template, stored[name])
        except StateError as error:
            raise StateError(error.complaint, name, *error.path) from None
    return values


def _children(templates: Any, stored: Any) -> list[Any]:
    numbered = ({str(at): each for at, each in enumerate(side)} for side in (templates, stored))
    return list(_named_children(*numbered).values())


def _fitting(template: Any, stored: Any) -> Any:
    """`stored`, if it is of the template's kind. An array is copied, since it may be in use."""
    found, wanted = _describe(stored), _describe(template)
    fits = found == wanted or (template is None and not isinstance(stored, dict))
    if isinstance(template, np.ndarray) and isinstance(stored, np.ndarray):
        fits = (template.dtype.kind, template.ndim) == (stored.dtype.kind, stored.ndim) and all(
            size in (0, own) for size, own in zip(template.shape, stored.shape, strict=True)
        )
    if not fits:
        raise StateError(f"is {found}, and should be {wanted}")
    return stored.copy() if isinstance(stored, np.ndarray) else stored


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with the shape {value.shape}"
    if is_policy(value):
        return f"a {value.kind} policy from {value.observation_size} to {value.action_size} numbers"
    kinds = {bool: "true or false", int | float | np.number: "a number", type(None): "empty"}
    others = f"a {type(value).__name__}"
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), others)


def _fields(value: Any) -> State | None:
    """Those of a dict, a named tuple or a dataclass."""
    if is_dataclass(value) and not is_policy(value):
        return vars(value)
    fields = value._asdict() if hasattr(value, "_asdict") else value
    return fields if isinstance(fields, dict) else None


def _is_tensor(value: Any) -> bool:
    """Without importing PyTorch."""
    return hasattr(value, "new_tensor")
