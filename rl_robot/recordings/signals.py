"""From raw samples to a recording's joints and sightings, for bags and tables alike."""

from array import array
from collections.abc import Iterable

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.vectors import Vector
from rl_robot.deploy.ball_monitor import BallMonitor
from rl_robot.deploy.settings import BallSensorSettings
from rl_robot.recordings.recording import Joints, Sightings

MAX_HOURS = 6
MIN_SAMPLES = 10
MAX_DISORDER = 0.5  # s by which a stamp may precede the one before it

Series = tuple[Array, Array]  # stamps and values
RawSighting = tuple[str, float, Vector, float]  # frame, stamp, position and arrival


class TooLittleError(InputError):
    """A recording holds too few joint states."""


def merge_joints(series: Iterable[tuple[str, Series]], count: int) -> Joints:
    """`count` named joints at the first one's stamps, for the time in which all are known.

    Publishers may split the joints among them, and tables may have holes.
    """
    cleaned = (_clean(name, *samples) for name, samples in series)
    stamps, first = next(cleaned)
    start, end = stamps[0], stamps[-1]
    if end - start > 3600 * MAX_HOURS:
        raise InputError(f"its times span more than the limit of {MAX_HOURS} hours. Split it.")
    positions = np.empty((count, len(stamps)))
    positions[0] = first
    for row, (own_stamps, values) in zip(positions[1:], cleaned, strict=True):
        row[:] = np.interp(stamps, own_stamps, values)
        start, end = max(start, own_stamps[0]), min(end, own_stamps[-1])
    known = slice(stamps.searchsorted(start), stamps.searchsorted(end, side="right"))
    if len(stamps[known]) < MIN_SAMPLES:
        raise TooLittleError("its joints were recorded at different times. Record them together.")
    return Joints(stamps[known], positions.T[known])


def place_sightings(raw: Iterable[RawSighting], sensor: BallSensorSettings, base: str) -> Sightings:
    """Those that `policy_node` would offer its tracker. Refuses if it would drop most."""
    monitor, rows, problem, refused = BallMonitor(sensor, base), array("d"), "", 0
    for frame, stamp, position, arrival in raw:
        if sighting := monitor.add(frame, stamp, position, arrival):
            rows.extend((sighting[0], arrival, *sighting[1]))
        elif monitor.problem:
            problem, refused = monitor.problem, refused + 1
    table = np.frombuffer(rows).reshape(-1, 5)
    if refused > len(table):
        raise InputError(f"ball_sensor: {problem}")
    table = table[np.argsort(table[:, 1], kind="stable")]
    return Sightings(table[:, 0], table[:, 1], table[:, 2:])


def _clean(name: str, stamps: Array, values: Array) -> Series:
    """The finite samples in order, one for each stamp."""
    is_finite = np.isfinite(stamps) & np.isfinite(values)
    stamps, values = stamps[is_finite], values[is_finite]
    steps = np.diff(stamps)
    if (steps < -MAX_DISORDER).any():
        raise InputError(
            f"the times of {name} jump back by {-steps.min():.3g} s. Sort it, or split it there."
        )
    if not (steps > 0).all():
        stamps, first = np.unique(stamps, return_index=True)
        values = values[first]
    if len(stamps) < MIN_SAMPLES:
        raise TooLittleError(
            f"{name} has positions at {len(stamps)} different times. Record at least {MIN_SAMPLES}."
        )
    return stamps, values
