"""Logged swings, cut out and cleaned for fitting."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import median_filter

from rl_robot.core.recording import Joints, Recording, Sightings, Swing
from rl_robot.recordings.cup_motion import cup_poses
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.recordings.stretches import find_stretches
from rl_robot.robots.rig import Rig

RUN_UP = 1.0  # s before a swing, in which the ball hangs
SHORTEST, LONGEST = 0.3, 6.0  # s of a swing that are used
OUTLIER_DISTANCE = 0.05  # m from the median of a sighting's neighbours
SAMPLES_A_SECOND = 10  # of joints, at least
LEAST_SIGHTINGS = 20


@dataclass(frozen=True)
class LoggedSwing:
    source: str
    start: float
    end: float
    joints: SmoothJoints
    command: CubicHermiteSpline | None  # None where the arm was guided by hand
    sightings: Sightings  # by stamp, without outliers, until the ball first comes near the cup

    def hanging_length(self, rig: Rig) -> float:
        """From the cup to the first sightings (m)."""
        stamps, _, points = (column[:LEAST_SIGHTINGS] for column in self.sightings)
        cups = cup_poses(rig, self.joints.positions(stamps))[0]
        return float(np.median(np.linalg.norm(points - cups, axis=1)))


def logged_swings(recording: Recording, rig: Rig) -> list[LoggedSwing]:
    """Catches, misses and interrupted swings alike."""
    swings, stamps = [], recording.joints.stamps
    spans = recording.swings
    if spans is None:  # someone else's bag
        spans = tuple(Swing(*each, is_policy=False) for each in find_stretches(recording, rig))
    for swing in spans:
        end = min(swing.end, swing.start + LONGEST, stamps[-1])
        first = max(swing.start - RUN_UP, stamps[0])
        rows = slice(*stamps.searchsorted([first, end]))
        least = SAMPLES_A_SECOND * (end - first)
        if end - swing.start < SHORTEST or len(stamps[rows]) < least:
            continue
        measured = Joints(stamps[rows], recording.joints.positions[rows])
        joints = SmoothJoints(measured, first, rig.period)
        sightings = _free_sightings(recording.sightings, joints, rig)
        if len(sightings.stamps) >= LEAST_SIGHTINGS and np.ptp(sightings.stamps) > 2 * SHORTEST:
            command = _command(recording, first, end)
            swings.append(
                LoggedSwing(recording.source, swing.start, end, joints, command, sightings)
            )
    return swings


def _command(recording: Recording, first: float, end: float) -> CubicHermiteSpline | None:
    if recording.command is None:
        return None
    times, waypoints = recording.command
    rows = (times > first - RUN_UP) & (times < end + RUN_UP)
    if rows.sum() < 2 or not np.isfinite(waypoints[rows, :2]).all():
        return None
    return CubicHermiteSpline(times[rows], waypoints[rows, 0], waypoints[rows, 1])


def _free_sightings(sightings: Sightings, joints: SmoothJoints, rig: Rig) -> Sightings:
    """A ball that is near the cup may bounce, which no model here knows."""
    stamps, rows = np.unique(sightings.stamps, return_index=True)
    rows = rows[(stamps > joints.start) & (stamps < joints.end)]
    points = sightings.positions[rows]
    usual = median_filter(points, (5, 1), mode="nearest")
    is_new = np.diff(points, axis=0, prepend=np.inf).any(axis=1)  # frozen poses repeat
    rows = rows[is_new & (np.linalg.norm(points - usual, axis=1) < OUTLIER_DISTANCE)]
    offsets = (
        sightings.positions[rows] - cup_poses(rig, joints.positions(sightings.stamps[rows]))[0]
    )
    parts = rig.task.rig
    reach = np.hypot(parts.cup_depth, parts.cup_radius) + 2 * parts.ball_radius
    has_flown = np.maximum.accumulate(offsets[:, 2]) > parts.cup_depth
    is_over = (np.linalg.norm(offsets, axis=1) < reach) | (has_flown & (offsets[:, 2] < 0))
    rows = rows[: np.append(is_over, True).argmax()]
    return Sightings(*(column[rows] for column in sightings))
