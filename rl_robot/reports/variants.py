"""What a comparison compares: named settings, each with the one that it is measured against."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rl_robot.config.assignments import as_assignment
from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, blamed_on

MAX_VARIANTS = 100
DEFAULTS = {"training": {"gif": False}}

Named = tuple[str, list[str]]  # a name, and its `KEY=VALUE` texts


class Variant(NamedTuple):
    name: str
    settings: Settings  # of its first seed
    reference: str  # the name of a variant, perhaps its own

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w=.-]+", "_", self.name.lower(), flags=re.ASCII).lstrip(".")[:200] or "_"


def make_variants(
    files: Sequence[Path],
    shared: list[str],
    runs: Sequence[Named],
    vary: Mapping[str, Sequence[Any]],
    reference: str | None,
) -> list[Variant]:
    """Each run with each combination of values. Both win over `shared`, and values over runs."""
    if not (runs or vary):
        raise InputError("Nothing to compare. Give --methods, --run or --vary.")
    runs, combinations = runs or [("", [])], _combinations(vary, len(runs) or 1)
    references = _references(runs, combinations, reference)
    variants = []
    for (run, own), (label, values) in itertools.product(runs, combinations):
        name = _name(run, label)
        with blamed_on(name):
            settings = load_settings(files, shared + own + values, DEFAULTS)
            settings.reward.extra_terms()  # refuses any that is not installed
        variants.append(Variant(name, settings, references[label]))
    for one, other in itertools.combinations(variants, 2):
        if one.folder_name == other.folder_name:
            raise InputError(f"{one.name} and {other.name}: give each variant a name of its own.")
        for key in "env", "task":
            if getattr(one.settings, key) != getattr(other.settings, key):
                raise InputError(
                    f"{key}: scores on two tasks do not compare. Give each its own --out."
                )
    return variants


def _combinations(vary: Mapping[str, Sequence[Any]], runs: int) -> list[Named]:
    for key, values in vary.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise InputError(f"--vary {key}: give a list of values.")
        if key == "seed":
            raise InputError("--vary seed: give their number in --seeds instead.")
    if runs * math.prod(map(len, vary.values())) > MAX_VARIANTS:
        raise InputError(f"--vary: that makes over {MAX_VARIANTS} variants. Give fewer values.")
    choices = [
        [(f"{key}={value}".replace("'", ""), as_assignment(key, value)) for value in values]
        for key, values in vary.items()
    ]
    return [
        (" ".join(label for label, _ in chosen), [assignment for _, assignment in chosen])
        for chosen in itertools.product(*choices)
    ]


def _references(
    runs: Sequence[Named], combinations: Sequence[Named], chosen: str | None
) -> dict[str, str]:
    """For each combination. Among several runs, like is measured against like."""
    names, labels = [name for name, _ in runs], [label for label, _ in combinations]
    whole_names = [_name(*parts) for parts in itertools.product(names, labels)]
    if chosen is None:
        chosen = names[0] if len(names) > 1 else whole_names[0]
    if chosen in whole_names:
        return dict.fromkeys(labels, chosen)
    if chosen in names:
        return {label: _name(chosen, label) for label in labels}
    choices = ", ".join(filter(None, dict.fromkeys(names + whole_names)))
    raise InputError(f"--reference {chosen}: choose from {choices}.")


def _name(run: str, label: str) -> str:
    return f"{run} {label}".strip()
