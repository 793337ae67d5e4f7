"""Logged swings, cut out and cleaned for fitting."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import median_filter

from rl_robot.adaptation.stoppages import NOTICE_TIME, find_stoppage
from rl_robot.recordings.recording import Joints, Recording, Sightings, Swing
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.recordings.stretches import find_stretches
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.tasks.rig import Rig

RUN_UP = 1.0  # s before a swing, in which the ball hangs
SHORTEST, LONGEST = 0.3, 6.0  # s of a swing that are used
OUTLIER_DISTANCE = 0.05  # m from the median of a sighting's neighbours
SHORTEST_FOLLOWED = 0.5  # s of a stopped swing that still say something of the servos
SAMPLES_A_SECOND = 10  # of joints, at least
LEAST_JOINT_STATES, LEAST_SIGHTINGS = 4, 20


@dataclass(frozen=True)
class LoggedSwing:
    source: str
    start: float
    end: float
    joints: SmoothJoints
    command: CubicHermiteSpline | None  # None where the arm was guided by hand, or did not follow
    sightings: Sightings  # by stamp, without outliers, until the ball first comes near the cup
    stopped_after: float | None = None  # s into the swing at which the arm was seen not to follow

    @property
    def shows_ball(self) -> bool:
        stamps = self.sightings.stamps
        is_seen = len(stamps) >= LEAST_SIGHTINGS and np.ptp(stamps) > 2 * SHORTEST
        return bool(is_seen and self.joints.end - self.start >= SHORTEST)

    def hanging_length(self, rig: Rig) -> float:
        """From the cup to the first sightings (m)."""
        stamps, _, points = (column[:LEAST_SIGHTINGS] for column in self.sightings)
        cups = tool_poses(rig, self.joints.positions(stamps))[0]
        return float(np.median(np.linalg.norm(points - cups, axis=1)))


def logged_swings(recording: Recording, rig: Rig) -> list[LoggedSwing]:
    """Catches, misses and interrupted swings alike, each for as long as the arm followed.

    One that was stopped is listed even if nothing is left of it, so that the user can be told.
    """
    spans = recording.swings
    if spans is None:  # someone else's bag
        spans = tuple(Swing(*each, is_policy=False) for each in find_stretches(recording, rig))
    swings = filter(None, (_cut_out(recording, each, rig) for each in spans))
    return [each for each in swings if each.shows_ball or each.stopped_after is not None]


def _cut_out(recording: Recording, swing: Swing, rig: Rig) -> LoggedSwing | None:
    stamps, start = recording.joints.stamps, swing.start
    first, end = max(start - RUN_UP, stamps[0]), min(swing.end, start + LONGEST, stamps[-1])

    def joints_until(last: float) -> Joints:
        rows = slice(*stamps.searchsorted([first, last]))
        return Joints(stamps[rows], recording.joints.positions[rows])

    least = max(SAMPLES_A_SECOND * (end - first), LEAST_JOINT_STATES)
    if end - start < rig.period or len(joints_until(end).stamps) < least:
        return None
    command, stopped_after, followed_until = _command(recording, start, end), None, end
    if command is not None:
        watched = joints_until(end + NOTICE_TIME)
        smooth = SmoothJoints(watched, first, rig.period)
        if stoppage := find_stoppage(watched, smooth, command, start):
            stopped_after, followed_until = stoppage.noticed - start, stoppage.followed_until
            # The ball obeys whatever the arm does, but the joint states may have frozen.
            end = max(min(end, stoppage.noticed - NOTICE_TIME), start)
            command = command if followed_until - start >= SHORTEST_FOLLOWED else None
        elif smooth.end - NOTICE_TIME < end:  # the log ends before a stoppage could have shown
            followed_until = smooth.end - NOTICE_TIME
            command = command if followed_until - start >= SHORTEST else None
    measured = joints_until(end)
    if len(measured.stamps) < LEAST_JOINT_STATES:
        return None
    joints = SmoothJoints(measured, first, rig.period)
    sightings = _free_sightings(recording.sightings, joints, rig)
    end = min(end, followed_until) if command else end
    return LoggedSwing(recording.source, start, end, joints, command, sightings, stopped_after)


def _command(recording: Recording, start: float, end: float) -> CubicHermiteSpline | None:
    if recording.command is None:
        return None
    times, waypoints = recording.command
    rows = (times > start - 2 * RUN_UP) & (times < end + RUN_UP)
    is_commanded = ((times > start) & (times < end)).sum() >= 2  # not just before and after
    if not (is_commanded and np.isfinite(waypoints[rows, :2]).all()):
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
        sightings.positions[rows] - tool_poses(rig, joints.positions(sightings.stamps[rows]))[0]
    )
    parts = rig.settings.rig
    reach = np.hypot(parts.cup_depth, parts.cup_radius) + 2 * parts.ball_radius
    has_flown = np.maximum.accumulate(offsets[:, 2]) > parts.cup_depth
    is_over = (np.linalg.norm(offsets, axis=1) < reach) | (has_flown & (offsets[:, 2] < 0))
    rows = rows[: np.append(is_over, True).argmax()]
    return Sightings(*(column[rows] for column in sightings))
