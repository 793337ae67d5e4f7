"""Add what bags and tables show to a folder of demonstrations."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from threadpoolctl import ThreadpoolController

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.recordings.bag import CutShortError, read_bag
from rl_robot.recordings.conversion import convert
from rl_robot.recordings.sources import find_recordings, is_bag, rig_of
from rl_robot.recordings.table import read_table
from rl_robot.recordings.table_options import TableOptions
from rl_robot.replay.demonstrations import (
    PATTERN,
    Demonstration,
    read_demonstration,
    save_demonstrations,
)
from rl_robot.tasks.rig import Rig

REASONS_SHOWN = 10
OPENING_STEPS = 50  # by which a recording is known, since settings can move its end
_BLAS = ThreadpoolController()


@dataclass
class Imported:
    written: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # what, and why


def import_recordings(
    path: Path, out: Path, files: Sequence[Path], assignments: Sequence[str], options: TableOptions
) -> Imported:
    """Writes nothing unless every recording can be read, and all are for the folder's arm."""
    found, result = list[tuple[Rig, Demonstration]](), Imported()
    ball_table = options.ball_table and options.ball_table.resolve()
    paths = [each for each in find_recordings(path) if each.resolve() != ball_table]
    if options.ball_table and (len(paths) != 1 or is_bag(paths[0])):
        raise InputError(f"{path}: --ball-table goes with one table of joints. Name that table.")
    for each in paths:
        if is_bag(each):
            try:
                recording, settings = read_bag(each, files, assignments)
            except CutShortError as error:
                result.skipped.append(str(error))
                continue
        else:
            settings = load_settings(files, assignments)
            recording = read_table(each, settings, options)
        rig = rig_of(settings)
        with _BLAS.limit(limits=1):  # the matrices are small, and more threads only spin
            demonstrations, skipped = convert(recording, rig)
        found += [(rig, demonstration) for demonstration in demonstrations]
        result.skipped += skipped
    if not found:
        reasons = "\n".join(result.skipped[:REASONS_SHOWN])
        raise InputError(f"{path}: it shows no demonstration.\n{reasons}")
    result.written = _save(out, _new_ones(found, out, result.skipped))
    return result


def _new_ones(
    found: list[tuple[Rig, Demonstration]], out: Path, skipped: list[str]
) -> list[tuple[Rig, Demonstration]]:
    known = {mark for file in out.glob(PATTERN) for mark in _marks(read_demonstration(file)[0])}
    new = []
    for rig, demonstration in found:
        marks = _marks(demonstration)
        if known & marks:
            skipped.append(f"{demonstration.source}: it is in {out} already.")
        else:
            new.append((rig, demonstration))
        known |= marks
    return new


def _marks(demonstration: Demonstration) -> set[bytes]:
    """One that survives a new name, and one that survives other settings of the ball."""
    contents = (
        demonstration.observations.tobytes(),
        demonstration.source.encode(errors="replace")
        + demonstration.positions[:OPENING_STEPS].tobytes(),
    )
    return {hashlib.sha256(content).digest() for content in contents}


def _save(out: Path, demonstrations: list[tuple[Rig, Demonstration]]) -> list[Path]:
    written: list[Path] = []
    try:
        for rig, group in groupby(demonstrations, itemgetter(0)):
            written += save_demonstrations(out, map(itemgetter(1), group), rig)
    except InputError as error:
        for path in written:
            path.unlink()
        if not written:
            raise
        raise InputError(
            "the recordings are for different arms or rates. Import each into its own folder."
        ) from error
    return written
