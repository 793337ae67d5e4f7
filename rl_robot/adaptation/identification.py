"""From logged attempts to the settings of the rig that made them."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.ball_fit import BallFit, fit_ball
from rl_robot.adaptation.bounce_fit import fit_bounces
from rl_robot.adaptation.estimate import Estimate, delay_range
from rl_robot.adaptation.former_physics import todays_physics
from rl_robot.adaptation.selection import select_attempts
from rl_robot.adaptation.servo_fit import ServoFit, fit_servos
from rl_robot.adaptation.shooting import DELAY, MOUNT, OFFSET
from rl_robot.config.loader import changed
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, LearningError
from rl_robot.robots.settings import MOUNT_KEY
from rl_robot.tasks.rig import Rig

MAX_ATTEMPTS = 40  # the newest
WORST_FIT = 0.004  # m; with more left unexplained, the ball does not move as the task says


class Identification(NamedTuple):
    configured: Rig
    settings: Settings
    changes: dict[str, Any]  # by dotted key
    estimates: list[Estimate]
    attempts: list[LoggedAttempt]
    skipped: list[str]  # whole attempts, each with its reason
    notes: list[str]  # on parts that were left out, and on what changed between attempts
    ball: BallFit
    servos: ServoFit | None  # None without commands


def identify(
    attempts: Sequence[LoggedAttempt], settings: Settings, rig: Rig, given: Collection[str] = ()
) -> Identification:
    """All the attempts must have been read with these settings. The user chose the `given` keys."""
    if defaults := todays_physics(rig, given):
        settings, rig = changed(settings, defaults), rig.changed(defaults)
    with threadpool_limits(1):  # the matrices are small, and more threads only spin
        attempts, alone, skipped, notes = select_attempts(attempts[-MAX_ATTEMPTS:], rig)
        commanded = [attempt for attempt in attempts if attempt.command is not None]
        ball = fit_ball(attempts, alone, rig)
        servos = fit_servos(commanded, rig) if commanded else None
    if not ball.error < WORST_FIT + ball.noise:
        raise LearningError(
            f"The sightings are {1000 * ball.error:.0f} mm off the best fit. Check that all "
            "logs are of one rig, and call ~/calibrate if the sensor's axes may be turned."
        )
    notes += _delay_notes(attempts, ball, settings)
    if defaults:
        notes.append(
            "The logs' settings have the simpler physics of an earlier version, so the fit began "
            f"from today's defaults of {', '.join(defaults)}. Check them against the rig."
        )
    sensing, measured = _sensing(attempts, ball, settings)
    changes = _ball_changes(ball, settings, rig) | sensing
    estimates = [*ball.estimates, *measured]
    if servos:
        changes |= servos.changes
        estimates += servos.estimates
        notes += servos.notes
    else:
        estimates.append(Estimate("the servos (no command followed)", is_determined=False))
    try:
        fitted = rig.changed({key: changes[key] for key in changes if key.startswith("rig.")})
        for key, bounce in fit_bounces(attempts, ball, fitted).items():
            estimates.append(bounce)
            changes |= {f"rig.{key}": round(float(bounce.value), 3)} if bounce.is_determined else {}
        settings = changed(settings, changes)
    except InputError as error:
        raise LearningError(f"The best fit is no possible rig. {error}") from error
    parts = changes, estimates, attempts, skipped, notes, ball, servos
    return Identification(rig, settings, *parts)


def _ball_changes(ball: BallFit, settings: Settings, rig: Rig) -> dict[str, Any]:
    is_known = np.array([each.is_determined for each in ball.estimates])
    is_moved = is_known & (ball.values != 0)  # the others must not even be rounded
    fitted: list[tuple[str, Any, Any]] = [
        *((f"rig.{key}", row, 0.0) for row, key in enumerate(rig.task.fitted)),
        (MOUNT_KEY, MOUNT, settings.rig.arm.tool_mount[0]),
        ("ball_sensor.position", OFFSET, settings.ball_sensor.position),
        ("ball_sensor.delay", DELAY, settings.ball_sensor.delay),
    ]
    return {
        key: np.where(is_moved[rows], (base + ball.values[rows]).round(4), base).tolist()
        for key, rows, base in fitted
        if is_known[rows].any()
    }


def _delay_notes(attempts: list[LoggedAttempt], ball: BallFit, settings: Settings) -> list[str]:
    if not ball.earlier_delays:
        return []
    configured, newest = settings.ball_sensor.delay, ball.estimates[DELAY]
    history = ", ".join(
        f"{1000 * (configured + delay):.0f} ms up to {attempts[index].source}"
        for index, delay in sorted(ball.earlier_delays.items())
    )
    return [
        f"The error of the ball sensor's stamps changed between attempts: {history}, and "
        f"{1000 * (configured + newest.value):.0f} ms since, which is the one that counts. "
        "If it changes whenever the sensor's driver starts, call ~/calibrate after each start."
    ]


def _sensing(
    attempts: list[LoggedAttempt], ball: BallFit, settings: Settings
) -> tuple[dict[str, Any], list[Estimate]]:
    """What can simply be counted."""
    newest = [each.sightings for each in attempts[max(ball.earlier_delays, default=-1) + 1 :]]
    lateness = np.concatenate([each.arrivals - each.stamps for each in newest]) + ball.values[DELAY]
    gaps = np.concatenate([np.diff(each.sightings.stamps) for each in attempts])
    frames = np.maximum((gaps / np.median(gaps)).round(), 1).sum()
    rate, dropout, before = frames / gaps.sum(), 1 - len(gaps) / frames, settings.sensing
    changes = {
        "sensing.delay": delay_range(*np.quantile(lateness, [0.05, 0.95])),
        "sensing.rate": float(np.clip(round(rate, 1), 30, 240)),
        "sensing.dropout": round(float(dropout), 3),
        "sensing.noise": round(min(ball.noise, 0.01), 5),
    }
    arrival = sum(before.delay) / 2, lateness.mean(), lateness.std()
    return changes, [
        Estimate("sightings arrive after", "s", *arrival),
        Estimate("sensor rate", "Hz", before.rate, rate),
        Estimate("sensor dropouts", "", before.dropout, dropout),
        Estimate("sensor noise", "m", before.noise, ball.noise),
    ]
