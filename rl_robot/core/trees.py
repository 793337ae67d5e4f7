"""Nested dictionaries, in which the key `a.b` stands for `b` below `a`."""

from collections.abc import Iterator, Mapping
from typing import Any

Key = tuple[str, ...]
Leaf = tuple[Key, Any]


def leaves(tree: Mapping[str, Any], prefix: Key = ()) -> Iterator[Leaf]:
    """Each value that is no dictionary, with its key."""
    for name, value in tree.items():
        key = (*prefix, *str(name).split("."))
        yield from leaves(value, key) if isinstance(value, Mapping) else [(key, value)]


def dotted(tree: Mapping[str, Any]) -> dict[str, Any]:
    return {".".join(key): value for key, value in leaves(tree)}


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """A new tree. Each layer lists only what it changes in those before it."""
    tree: dict[str, Any] = {}
    for key, value in (leaf for layer in layers for leaf in leaves(layer)):
        put(tree, key, value)
    return tree


def put(tree: dict[str, Any], key: Key, value: Any) -> None:
    """It replaces whatever is in its way."""
    for name in key[:-1]:
        if not isinstance(tree.get(name), dict):
            tree[name] = {}
        tree = tree[name]
    tree[key[-1]] = value
