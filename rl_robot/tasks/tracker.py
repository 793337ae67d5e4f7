"""The ball tracker: a Kalman filter on late, noisy sightings, with the string's physics inside.

The three axes share one covariance. While the string pulls, the ball keeps its distance from the
cup, whatever that is, so a wrong string length or sensor offset does not bias the velocity.
"""

import math

from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import Vector, along, dot, load, norm, store, subtract
from rl_robot.robots.ball import DOWN, advance_ball
from rl_robot.tasks.referee import rim_crossing
from rl_robot.tasks.tool_path import tool_at

LONGEST_STEP = 0.02  # s, of prediction
LONGEST_GAP = 0.2  # s; an older estimate is moved on without a sighting
NOISE_FLOOR = 0.0003  # m; less than this is never assumed of a sensor
FLIGHT_DRIFT = 0.001  # (m/s)²/s of unexplained acceleration
PULL_DOUBT = 0.05  # the share of the string's pull that is uncertain
SURPRISE = 16.0  # a squared error this many times its variance means that the ball hit something
OUTLIER_DISTANCE = 0.06  # m
OUTLIER_RUN = 3  # after this many in a row, the estimate is what is wrong
STILL_SPEED = 0.05  # m/s
LENGTH_MEMORY = 100  # sightings
SILENT_SIGHTINGS = 4  # missing in a row, to confirm a catch

TRACKER = layout(
    time=float,  # of the estimate (s)
    position=(float, 3),
    velocity=(float, 3),
    covariance=(float, 3),  # position, mixed, velocity
    is_taut=bool,
    length=float,  # of the string, as measured
    length_sightings=int,
    outliers=int,
    seen_at=float,  # stamp of the last accepted sighting
    heard_at=float,  # when it arrived
    last_seen=(float, 3),
    is_caught=bool,
)


@helper
def start_tracker(tracker: Record, rig: Record, cup: Vector, time: float) -> None:
    """Expect the ball to hang below the cup, until the first sighting says where it is."""
    tracker.time = tracker.seen_at = tracker.heard_at = time
    store(tracker.position, along(cup, DOWN, rig.string_length))
    store(tracker.velocity, (0.0, 0.0, 0.0))
    store(tracker.covariance, (1.0, 0.0, 0.01))
    tracker.is_taut, tracker.is_caught = True, False
    tracker.length, tracker.length_sightings, tracker.outliers = rig.string_length, 0, OUTLIER_RUN


@kernel
def add_sighting(
    tracker: Record, rig: Record, path: Record, stamp: float, seen: Vector, now: float
) -> bool:
    """Take in a sighting made at `stamp`. False if it is stale, frozen, NaN or an outlier."""
    if not (tracker.time <= stamp < math.inf and math.isfinite(dot(seen, seen))):
        return False
    if seen == load(tracker.last_seen) and not _hangs_still(tracker, path, stamp):
        return False  # motion capture repeats its last pose when it loses the ball
    store(tracker.last_seen, seen)
    _move_estimate(tracker, rig, path, stamp)
    error = subtract(seen, load(tracker.position))
    p, mixed, v = load(tracker.covariance)
    noise = max(rig.sighting_noise, NOISE_FLOOR) ** 2
    if norm(error) > OUTLIER_DISTANCE + 4 * math.sqrt(noise):
        if tracker.outliers < OUTLIER_RUN:
            tracker.outliers += 1
            return False
        if tracker.length_sightings > 0:
            p, mixed, v = 1.0, 0.0, 4.0
    elif dot(error, error) > 3 * SURPRISE * (p + noise):
        jolt, gap = dot(error, error) / 3, max(stamp - tracker.seen_at, rig.sighting_period)
        p, mixed, v = p + jolt, mixed + jolt / gap, v + 2 * jolt / gap**2
    gain, velocity_gain = p / (p + noise), mixed / (p + noise)
    store(tracker.position, along(load(tracker.position), error, gain))
    store(tracker.velocity, along(load(tracker.velocity), error, velocity_gain))
    store(tracker.covariance, (p - gain * p, mixed - gain * mixed, v - velocity_gain * mixed))
    tracker.seen_at, tracker.heard_at, tracker.outliers, tracker.is_caught = stamp, now, 0, False

    distance = norm(subtract(seen, tool_at(path, stamp)[0]))
    if tracker.length_sightings > 0 and distance < tracker.length - OUTLIER_DISTANCE:
        tracker.is_taut = False
    if tracker.is_taut:
        tracker.length_sightings = min(tracker.length_sightings + 1, LENGTH_MEMORY)
        tracker.length += (distance - tracker.length) / tracker.length_sightings
    return True


@kernel
def predict_ball(
    tracker: Record, rig: Record, path: Record, now: float, time: float
) -> tuple[Vector, Vector, bool]:
    """The ball's position and velocity at `time`, and whether it is in the cup by then.

    Sets `is_caught` once sightings have stopped as the ball went in through the rim.
    """
    if not tracker.is_caught:
        position, velocity, _, _, entry = _fly(tracker, rig, path, time)
        if entry > time:
            if tracker.time < now - LONGEST_GAP:
                _move_estimate(tracker, rig, path, now - LONGEST_GAP)
            return position, velocity, False
        silence = now - tracker.heard_at
        is_missed = silence > SILENT_SIGHTINGS * rig.sighting_period
        tracker.is_caught = is_missed and tracker.seen_at + silence > entry
    cup, tool_velocity = tool_at(path, time)
    return along(cup, load(path.normal), rig.ball_radius), tool_velocity, True


@helper
def _hangs_still(tracker: Record, path: Record, time: float) -> bool:
    speed = norm(load(tracker.velocity)) + norm(tool_at(path, time)[1])
    return bool(tracker.is_taut and speed < STILL_SPEED)


@helper
def _move_estimate(tracker: Record, rig: Record, path: Record, time: float) -> None:
    """The filter's prediction step."""
    if tracker.is_caught:  # the estimate rides in the cup
        position, velocity = tool_at(path, time)
        is_taut, pulled = False, 0.0
    else:
        position, velocity, is_taut, pulled, _ = _fly(tracker, rig, path, time)
    span = time - tracker.time
    p, mixed, v = load(tracker.covariance)
    v += FLIGHT_DRIFT * span + (PULL_DOUBT * pulled) ** 2
    store(tracker.covariance, (p + span * (2 * mixed + span * v), mixed + span * v, v))
    store(tracker.position, position)
    store(tracker.velocity, velocity)
    tracker.time, tracker.is_taut = time, is_taut


@helper
def _fly(
    tracker: Record, rig: Record, path: Record, time: float
) -> tuple[Vector, Vector, bool, float, float]:
    """Position, velocity, tautness and the string's pull up to `time`, and the time of entry."""
    position, velocity, is_taut = load(tracker.position), load(tracker.velocity), tracker.is_taut
    total_pull, entry = 0.0, math.inf
    span = min(time - tracker.time, 4 * LONGEST_GAP)
    steps = math.ceil(span / LONGEST_STEP - 1e-6)
    cup = tool_at(path, time - span)[0]
    for index in range(steps):
        step = span / steps
        end = time - (steps - 1 - index) * step
        next_cup, tool_velocity = tool_at(path, end)
        before = subtract(position, cup)
        length = norm(before) if is_taut else max(norm(before), tracker.length)
        position, velocity, pulled = advance_ball(
            position, velocity, cup, next_cup, tool_velocity, length, step, rig.ball_drag
        )
        is_taut, total_pull, cup = pulled > 0.0, total_pull + pulled, next_cup
        if rim_crossing(rig, before, subtract(position, cup), load(path.normal)) < rig.cup_radius:
            entry = min(entry, end)
    return position, velocity, is_taut, total_pull, entry
