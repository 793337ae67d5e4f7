"""The ball tracker: a Kalman filter on late, noisy sightings, with the task's physics inside.

The three axes share one covariance.
"""

import functools
import math
from typing import Any

import numpy as np

from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import Vector, add, along, dot, load, norm, scale, store, subtract
from rl_robot.tasks import hooks
from rl_robot.tasks.layouts import Layouts
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.tool_path import tool_at

LONGEST_STEP = 0.02  # s, of prediction
LONGEST_GAP = 0.2  # s; an older estimate is moved on without a sighting
NOISE_FLOOR = 0.0003  # m; less than this is never assumed of a sensor
FLIGHT_DRIFT = 0.001  # (m/s)²/s of unexplained acceleration
IMPULSE_DOUBT = 0.05  # the share of a contact's impulse that is uncertain
SURPRISE = 16.0  # a squared error this many times its variance means that the ball hit something
OUTLIER_DISTANCE = 0.06  # m
OUTLIER_RUN = 3  # after this many in a row, the estimate is what is wrong
STILL_SPEED = 0.05  # m/s
SILENT_SIGHTINGS = 4  # missing in a row, to confirm that the tool has taken the ball in


@functools.cache
def tracker_layout(layouts: Layouts) -> np.dtype[Any]:
    return layout(
        time=float,  # of the estimate (s)
        ball=layouts.ball,  # it is carried only once that is confirmed
        covariance=(float, 3),  # position, mixed, velocity
        predicted=layouts.ball,
        sightings=int,  # accepted so far
        outliers=int,
        is_leaving=bool,  # the last sighting was away from where the ball waits
        seen_at=float,  # stamp of the last accepted sighting
        heard_at=float,  # when it arrived
        last_seen=(float, 3),
    )


@helper
def start_tracker(tracker: Record, rig: Record, tool: Vector, time: float) -> None:
    """Expect the task's usual start, until the first sighting says where the ball is."""
    tracker.time = tracker.seen_at = tracker.heard_at = time
    tracker.ball = rig.start
    tracker.predicted = rig.start
    store(tracker.ball.position, add(load(rig.start.position), subtract(tool, load(rig.home))))
    store(tracker.ball.velocity, (0.0, 0.0, 0.0))
    store(tracker.covariance, (1.0, 0.0, 0.0 if rig.start.is_waiting else 0.01))
    tracker.sightings, tracker.outliers, tracker.is_leaving = 0, OUTLIER_RUN, False


@kernel
def add_sighting(
    tracker: Record, rig: Record, path: Record, stamp: float, seen: Vector, now: float
) -> bool:
    """Take in a sighting made at `stamp`. False if it is stale, frozen, NaN or an outlier."""
    if not (tracker.time <= stamp < math.inf and math.isfinite(dot(seen, seen))):
        return False
    ball, tool, before = tracker.ball, tool_at(path, stamp), load(tracker.last_seen)
    is_still = norm(load(ball.velocity)) + norm(tool.velocity) < STILL_SPEED
    if seen == before and (ball.is_carried or not is_still):
        return False  # motion capture repeats its last pose when it loses the ball
    store(tracker.last_seen, seen)
    _move_estimate(tracker, rig, path, stamp)
    error = subtract(seen, load(ball.position))
    p, mixed, v = load(tracker.covariance)
    noise = max(rig.sighting_noise, NOISE_FLOOR) ** 2
    gap = max(stamp - tracker.seen_at, rig.sighting_period)
    is_surprise = dot(error, error) > 3 * SURPRISE * (p + noise)
    if ball.is_waiting and is_surprise:
        # One stray sighting is no release. Two that lead away are, and they give its velocity.
        move = subtract(seen, before)
        ball.is_waiting = not (tracker.is_leaving and dot(move, subtract(error, move)) > 0.0)
        if not ball.is_waiting:
            store(ball.position, seen)
            store(ball.velocity, scale(move, 1 / gap))
            store(tracker.covariance, (noise, noise / gap, 2 * noise / gap**2))
    else:
        if norm(error) > OUTLIER_DISTANCE + 4 * math.sqrt(noise):
            if tracker.outliers < OUTLIER_RUN:
                tracker.outliers += 1
                return False
            if tracker.sightings > 0:
                p, mixed, v = 1.0, 0.0, 4.0
        elif is_surprise:
            jolt = dot(error, error) / 3
            p, mixed, v = p + jolt, mixed + jolt / gap, v + 2 * jolt / gap**2
        gain, velocity_gain = p / (p + noise), mixed / (p + noise)
        store(ball.position, along(load(ball.position), error, gain))
        store(ball.velocity, along(load(ball.velocity), error, velocity_gain))
        store(tracker.covariance, (p - gain * p, mixed - gain * mixed, v - velocity_gain * mixed))
    tracker.seen_at, tracker.heard_at, tracker.outliers = stamp, now, 0
    tracker.is_leaving, ball.has_entered, ball.is_carried = is_surprise, False, False
    hooks.estimate(rig, ball, subtract(seen, tool.position), tool.normal, tracker.sightings)
    tracker.sightings += 1
    return True


@kernel
def predict_ball(tracker: Record, rig: Record, path: Record, now: float, time: float) -> None:
    """Write `tracker.predicted` for `time`.

    The estimate itself is carried once sightings have stopped as the tool took the ball in.
    """
    if tracker.predicted.has_entered and now - tracker.heard_at > LONGEST_GAP:
        tracker.ball.is_carried = True  # had it bounced out, it would have been seen by now
    is_old = not tracker.ball.is_carried and tracker.time < now - LONGEST_GAP
    if is_old and _predict(tracker, rig, path, time) > time:
        _move_estimate(tracker, rig, path, now - LONGEST_GAP)
    entry = _predict(tracker, rig, path, time)
    if tracker.predicted.is_carried:
        carry(rig, tracker.predicted, tool_at(path, time))
        silence = now - tracker.heard_at
        is_missed = silence > SILENT_SIGHTINGS * rig.sighting_period
        tracker.ball.is_carried |= is_missed and tracker.seen_at + silence > entry


@helper
def carry(rig: Record, ball: Record, tool: Tool) -> None:
    store(ball.position, along(tool.position, tool.normal, rig.ball_radius))
    store(ball.velocity, tool.velocity)


@helper
def _move_estimate(tracker: Record, rig: Record, path: Record, time: float) -> None:
    """The filter's prediction step."""
    ball, span, is_carried = tracker.ball, time - tracker.time, tracker.ball.is_carried
    _predict(tracker, rig, path, time)
    tracker.ball, tracker.time = tracker.predicted, time
    ball.is_carried = is_carried
    if is_carried:
        carry(rig, ball, tool_at(path, time))
    p, mixed, v = load(tracker.covariance)
    if not ball.is_waiting:
        v += FLIGHT_DRIFT * span + (IMPULSE_DOUBT * ball.impulse) ** 2
    store(tracker.covariance, (p + span * (2 * mixed + span * v), mixed + span * v, v))


@helper
def _predict(tracker: Record, rig: Record, path: Record, time: float) -> float:
    """Run the physics from the estimate up to `time`. Returns when the tool took the ball in."""
    tracker.predicted = tracker.ball
    ball, entry = tracker.predicted, math.inf
    ball.impulse = 0.0
    if ball.is_waiting or ball.is_carried:
        return entry
    span = min(time - tracker.time, 4 * LONGEST_GAP)
    steps = math.ceil(span / LONGEST_STEP - 1e-6)
    tool = tool_at(path, time - span)
    for index in range(steps):
        end = time - (steps - 1 - index) * span / steps
        next_tool = tool_at(path, end)
        hooks.advance(rig, ball, tool, next_tool, span / steps)
        tool = next_tool
        if ball.is_carried:
            entry = min(entry, end)
    return entry
