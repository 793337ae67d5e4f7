"""Logged attempts, cut out and cleaned for fitting."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import median_filter

from rl_robot.adaptation.stoppages import NOTICE_TIME, find_stoppage
from rl_robot.core.compiled import boxed
from rl_robot.recordings.recording import Joints, Recording, Sightings, Span
from rl_robot.recordings.refereeing import judge_steps
from rl_robot.recordings.smoothing import SmoothJoints, roughness
from rl_robot.recordings.stretches import find_stretches, release_time
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.tasks.rig import Rig

RUN_UP = 1.0  # s before an attempt, in which the arm rests
SHORTEST, LONGEST = 0.3, 6.0  # s of an attempt that are used
OUTLIER_DISTANCE = 0.05  # m from the median of a sighting's neighbours
SHORTEST_FOLLOWED = 0.5  # s of a stopped attempt that still say something of the servos
SAMPLES_A_SECOND = 10  # of joints, at least
LEAST_JOINT_STATES, LEAST_SIGHTINGS = 4, 20


@dataclass(frozen=True)
class LoggedAttempt:
    source: str
    start: float
    end: float
    joints: SmoothJoints
    command: CubicHermiteSpline | None  # None where the arm was guided by hand, or did not follow
    all_sightings: Sightings  # by stamp, without outliers
    sightings: Sightings  # the first of them, which `ball_fit` can follow
    measured_settings: list[float]  # the `fitted` ones, by `estimate` on the first sightings
    stopped_after: float | None = None  # s into the attempt at which the arm was seen not to follow

    @property
    def shows_ball(self) -> bool:
        stamps = self.sightings.stamps
        is_seen = len(stamps) >= LEAST_SIGHTINGS and np.ptp(stamps) > 2 * SHORTEST
        return bool(is_seen and self.joints.end - self.start >= SHORTEST)

    @property
    def noise(self) -> float:
        """Of a sighting, on each axis (m). It is a median, which bounces do not move."""
        stamps, _, points = self.sightings
        return float(np.median(np.abs(roughness(stamps, points))) / 0.6745)


def logged_attempts(recording: Recording, rig: Rig) -> list[LoggedAttempt]:
    """Successes, failures and interrupted attempts alike, each for as long as the arm followed.

    One that was stopped is listed even if nothing is left of it, so that the user can be told.
    """
    spans = recording.attempts
    if spans is None:  # someone else's bag
        spans = tuple(Span(*each, is_policy=False) for each in find_stretches(recording, rig))
    attempts = filter(None, (_cut_out(recording, each, rig) for each in spans))
    return [each for each in attempts if each.shows_ball or each.stopped_after is not None]


def _cut_out(recording: Recording, span: Span, rig: Rig) -> LoggedAttempt | None:
    stamps, start = recording.joints.stamps, release_time(recording.sightings, span.start, rig)
    first, end = max(start - RUN_UP, stamps[0]), min(span.end, start + LONGEST, stamps[-1])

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
    cleaned = _cleaned(recording.sightings, joints, start, rig)
    sightings = _until_settled(cleaned, joints, start, rig)
    end = min(end, followed_until) if command else end
    parts = joints, command, cleaned, sightings, _measured_settings(sightings, joints, rig)
    return LoggedAttempt(recording.source, start, end, *parts, stopped_after)


def _command(recording: Recording, start: float, end: float) -> CubicHermiteSpline | None:
    if recording.command is None:
        return None
    times, waypoints = recording.command
    rows = (times > start - 2 * RUN_UP) & (times < end + RUN_UP)
    is_commanded = ((times > start) & (times < end)).sum() >= 2  # not just before and after
    if not (is_commanded and np.isfinite(waypoints[rows, :2]).all()):
        return None
    return CubicHermiteSpline(times[rows], waypoints[rows, 0], waypoints[rows, 1])


def _cleaned(sightings: Sightings, joints: SmoothJoints, start: float, rig: Rig) -> Sightings:
    stamps, rows = np.unique(sightings.stamps, return_index=True)
    first = start if rig.record.start.is_waiting else joints.start
    rows = rows[(stamps > first) & (stamps < joints.end)]
    points = sightings.positions[rows]
    usual = median_filter(points, (5, 1), mode="nearest")
    is_new = np.diff(points, axis=0, prepend=np.inf).any(axis=1)  # frozen poses repeat
    rows = rows[is_new & (np.linalg.norm(points - usual, axis=1) < OUTLIER_DISTANCE)]
    return Sightings(*(column[rows] for column in sightings))


def _until_settled(sightings: Sightings, joints: SmoothJoints, start: float, rig: Rig) -> Sightings:
    """Until the referee ends the attempt, or a single motion's ball has passed its aim.

    After that it may rattle in the tool, or hit things that the task's physics does not know.
    """
    times = np.arange(start, joints.end + rig.period, rig.period)
    misses, is_over = judge_steps(sightings.stamps, sightings.positions, joints, times, rig)
    is_over |= rig.task.plans_once & np.isfinite(misses)
    rows = sightings.stamps < times[np.append(is_over, True).argmax()]
    return Sightings(*(column[rows] for column in sightings))


def _measured_settings(sightings: Sightings, joints: SmoothJoints, rig: Rig) -> list[float]:
    stamps, _, points = (column[:LEAST_SIGHTINGS] for column in sightings)
    ball, task = boxed(rig.record.start).copy()[0], rig.task
    tools, normals = tool_poses(rig, joints.positions(stamps))
    for count, (offset, normal) in enumerate(zip(points - tools, normals, strict=True)):
        task.estimate(rig.record, ball, tuple(offset), tuple(normal), count)
    return [float((ball if key in task.state else rig.record)[key]) for key in task.fitted]
