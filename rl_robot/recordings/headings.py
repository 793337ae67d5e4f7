"""What a table's headings say: which column holds what, and in which unit."""

import re
from collections.abc import Callable, Sequence

from rl_robot.core.errors import InputError
from rl_robot.recordings.table_options import UNITS

SPELLINGS = {
    "s": ("sec", "secs", "second", "seconds"),
    "ms": ("msec", "millis", "milliseconds"),
    "us": ("µs", "μs", "usec", "microseconds"),
    "ns": ("nsec", "nanoseconds"),
    "rad": ("radian", "radians"),
    "deg": ("°", "degree", "degrees"),
    "m": ("metres", "meters"),
    "cm": (),
    "mm": (),
}
UNIT_OF = {word: unit for unit, words in SPELLINGS.items() for word in (unit, *words)}
WITH_UNIT = re.compile(rf"(.*?)(?:\s*[(\[]([^\d()\[\]]+)[)\]]|[\s_]+({'|'.join(UNIT_OF)}))")
TIME_NAMES = {"time", "t", "timestamp", "time_stamp", "stamp", "elapsed", "elapsed_time", *UNIT_OF}
TIME_NAMES -= {*UNITS["angle"], *UNITS["length"], "sec", "secs", "nsec"}  # or half of a stamp
ROS_FIELD = re.compile(r".*/(position(\[\d+\]|[./]\d+)?|(point|position)/[xyz])")
LISTED = 12  # columns in a message


def split_unit(heading: str) -> tuple[str, str]:
    """`Joint 1 (deg)` gives `joint_1` and `deg`."""
    heading = heading.lower()
    match = WITH_UNIT.fullmatch(heading)
    name, unit = (match[1], (match[2] or match[3]).strip()) if match else (heading, "")
    return re.sub(r"[\s_]+", "_", name).strip("_#%"), UNIT_OF.get(unit, unit)


def time_column(headings: Sequence[str], chosen: str | None) -> str | None:
    if chosen:
        return chosen_columns(headings, [chosen], "--time")[0]
    found = [each for each in headings if split_unit(each)[0] in TIME_NAMES]
    if len(found) > 1:
        raise InputError(f"choose the times with --time, from {', '.join(found)}.")
    return found[0] if found else None


def joint_columns(
    headings: Sequence[str], names: Sequence[str], topic: str, chosen: Sequence[str]
) -> list[str]:
    """Matched by name only. Numbers in a heading may count from 0 or 1, or in any order."""
    if chosen and len(set(chosen)) != len(names):
        raise InputError(f"--joints: give {len(names)} different columns, from base to flange.")
    if chosen:
        return chosen_columns(headings, chosen, "--joints")
    columns = []
    for name in names:
        pattern = rf"(.*/)?{re.escape(split_unit(name)[0])}([/._]pos(ition)?)?"
        found = _matching(headings, pattern)
        found = _matching(found, rf"(.*/)?{re.escape(topic.lower().strip('/'))}/.*") or found
        if len(found) != 1:
            raise InputError(
                f"{len(found) or 'no'} columns are named for the joint {name}. Set rig.arm if it "
                f"is another arm, and name {len(names)} columns from base to flange with "
                f"--joints A,B,... It has {_some(found or headings)}."
            )
        columns += found
    return columns


def ball_columns(headings: Sequence[str], topic: str, chosen: Sequence[str]) -> list[str]:
    """Those of x, y and z, or none."""
    if chosen and len(set(chosen)) != 3:
        raise InputError("--ball: give the three columns of x, y and z.")
    if chosen:
        return chosen_columns(headings, chosen, "--ball")
    on_topic = rf"(.*/)?{re.escape(topic.lower().strip('/'))}/(point|pose/position)/"
    for prefix in (on_topic, r"/?ball[/._]?(pos(ition)?[/._]|point/)?"):
        found = [_matching(headings, prefix + axis) for axis in "xyz"]
        if all(len(each) == 1 for each in found):
            return [each[0] for each in found]
        if any(found):
            raise InputError(
                f"name the ball's columns with --ball X,Y,Z. It has {_some(headings)}."
            )
    return []


def chosen_columns(headings: Sequence[str], chosen: Sequence[str], option: str) -> list[str]:
    """A user may leave out a heading's unit, and its topic."""
    columns = []
    for name in chosen:
        pattern = rf"(.*/)?{re.escape(split_unit(name)[0])}"
        found = [name] if name in headings else _matching(headings, pattern)
        if len(found) != 1:
            raise InputError(f"{option}: {name!r} is not one column of {_some(found or headings)}.")
        columns += found
    return columns


def unit_size(
    heading: str, quantity: str, given: str | None, is_plausible: Callable[[float], bool]
) -> float:
    """In SI units: by the heading, the option, or the only unit that gives plausible values."""
    units, stated = UNITS[quantity], split_unit(heading)[1]
    option = f"--{quantity}-unit"
    if stated in units and given not in (None, stated):
        raise InputError(f"{option}: column {heading} is in {stated}, not {given}. Leave it out.")
    if unit := stated if stated in units else given:
        return units[unit]
    if heading == "__time" or ROS_FIELD.fullmatch(heading):
        return 1.0
    plausible = [] if stated else [size for size in units.values() if is_plausible(size)]
    if len(plausible) != 1:
        raise InputError(f"the unit of {heading} is unclear. Give {option} {' or '.join(units)}.")
    return plausible[0]


def _matching(headings: Sequence[str], pattern: str) -> list[str]:
    return [each for each in headings if re.fullmatch(pattern, split_unit(each)[0])]


def _some(headings: Sequence[str]) -> str:
    return ", ".join(headings[:LISTED]) + (", ..." if len(headings) > LISTED else "")
