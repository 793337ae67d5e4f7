"""From logged attempts to the settings of the rig that made them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rl_robot.adaptation.ball_fit import DELAY, DRAG, LENGTH, MOUNT, OFFSET, BallFit, fit_ball
from rl_robot.adaptation.estimate import Estimate
from rl_robot.adaptation.selection import select_swings
from rl_robot.adaptation.servo_fit import ServoFit, fit_servos
from rl_robot.adaptation.swings import LoggedSwing
from rl_robot.config.loader import changed
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, LearningError
from rl_robot.robots.settings import ControlSettings
from rl_robot.tasks.rig import Rig

MAX_SWINGS = 40  # the newest
WORST_FIT = 0.004  # m; with more left unexplained, the rig is not a ball on a string from this cup
DELAY_MARGIN = 0.005  # s on either side of a measured delay, for training
LONGEST_DELAY = 0.1  # s, as the settings allow


@dataclass(frozen=True)
class Identification:
    settings: Settings
    changes: dict[str, Any]  # by dotted key
    estimates: list[Estimate]
    swings: list[LoggedSwing]
    skipped: list[str]  # whole swings, each with its reason
    notes: list[str]  # on parts that were left out, and on what changed between attempts
    ball: BallFit
    servos: ServoFit | None  # None without commands


def identify(swings: Sequence[LoggedSwing], settings: Settings, rig: Rig) -> Identification:
    """All the swings must have been read with these settings."""
    swings, skipped, notes = select_swings(swings[-MAX_SWINGS:], rig)
    commanded = [swing for swing in swings if swing.command is not None]
    with threadpool_limits(1):  # the matrices are small, and more threads only spin
        ball = fit_ball(swings, rig)
        servos = fit_servos(commanded, rig) if commanded else None
    if not ball.length_error < WORST_FIT + ball.noise:
        raise LearningError(
            f"The sightings are {1000 * ball.length_error:.0f} mm off the best fit. Check that all "
            "logs are of one rig, and call ~/calibrate if the sensor's axes may be turned."
        )
    notes += _delay_notes(swings, ball, settings)
    sensing, measured = _sensing(swings, ball, settings)
    changes = _ball_changes(ball, settings) | sensing
    estimates = [*ball.estimates, *measured]
    if servos:
        changes |= _servo_changes(servos, settings)
        estimates += servos.estimates
    else:
        estimates.append(
            Estimate("the servos (no command followed)", "", np.nan, np.nan, np.nan, False)
        )
    try:
        return Identification(
            changed(settings, changes), changes, estimates, swings, skipped, notes, ball, servos
        )
    except InputError as error:
        raise LearningError(f"The best fit is no possible rig. {error}") from error


def _ball_changes(ball: BallFit, settings: Settings) -> dict[str, Any]:
    sensor, arm = settings.ball_sensor, settings.rig.arm
    is_known = np.array([each.is_determined for each in ball.estimates])
    fitted: list[tuple[str, Any, Any, Any]] = [
        ("rig.string_length", LENGTH, settings.rig.string_length, ball.length),
        ("rig.ball_drag", DRAG, settings.rig.ball_drag, ball.drag),
        ("rig.arm.cup_position", MOUNT, arm.cup_position, arm.cup_position + ball.mount),
        ("ball_sensor.position", OFFSET, sensor.position, sensor.position + ball.sensor_offset),
        ("ball_sensor.delay", DELAY, sensor.delay, sensor.delay + ball.sensor_delay),
    ]
    return {
        key: np.where(is_known[rows], np.round(value, 4), configured).tolist()
        for key, rows, configured, value in fitted
        if is_known[rows].any()
    }


def _servo_changes(servos: ServoFit, settings: Settings) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if servos.delay is not None:
        changes["episode.command_delay"] = _around(servos.delay, servos.delay)
    if servos.lag is not None:
        changes["rig.arm.servo_lag"] = servos.lag
    if servos.softness is not None:
        # The limiter guards the command, and a soft arm strays from that.
        clearance = round(ControlSettings().clearance + servos.largest_bend, 3)
        changes["rig.arm.softness"] = servos.softness.model_dump()
        changes["control.clearance"] = max(settings.control.clearance, clearance)
    return changes


def _delay_notes(swings: list[LoggedSwing], ball: BallFit, settings: Settings) -> list[str]:
    if not ball.earlier_delays:
        return []
    configured, newest = settings.ball_sensor.delay, ball.estimates[DELAY]
    history = ", ".join(
        f"{1000 * (configured + delay):.0f} ms up to {swings[index].source}"
        for index, delay in sorted(ball.earlier_delays.items())
    )
    return [
        f"The error of the ball sensor's stamps changed between attempts: {history}, and "
        f"{1000 * (configured + newest.value):.0f} ms since, which is the one that counts. "
        "If it changes whenever the sensor's driver starts, call ~/calibrate after each start."
    ]


def _sensing(
    swings: list[LoggedSwing], ball: BallFit, settings: Settings
) -> tuple[dict[str, Any], list[Estimate]]:
    """What can simply be counted."""
    newest = [each.sightings for each in swings[max(ball.earlier_delays, default=-1) + 1 :]]
    lateness = np.concatenate([each.arrivals - each.stamps for each in newest]) + ball.sensor_delay
    gaps = np.concatenate([np.diff(each.sightings.stamps) for each in swings])
    frames = np.maximum((gaps / np.median(gaps)).round(), 1).sum()
    rate, dropout, before = frames / gaps.sum(), 1 - len(gaps) / frames, settings.sensing
    changes = {
        "sensing.delay": _around(*np.quantile(lateness, [0.05, 0.95])),
        "sensing.rate": float(np.clip(round(rate, 1), 30, 240)),
        "sensing.dropout": round(float(dropout), 3),
        "sensing.noise": round(min(ball.noise, 0.01), 5),
    }
    return changes, [
        Estimate(
            "sightings arrive after",
            "s",
            sum(before.delay) / 2,
            lateness.mean(),
            lateness.std(),
            True,
        ),
        Estimate("sensor rate", "Hz", before.rate, rate, np.nan, True),
        Estimate("sensor dropouts", "", before.dropout, dropout, np.nan, True),
        Estimate("sensor noise", "m", before.noise, ball.noise, np.nan, True),
    ]


def _around(low: float, high: float) -> list[float]:
    widened = np.array([low - DELAY_MARGIN, high + DELAY_MARGIN])
    return list(widened.clip(0, LONGEST_DELAY).round(4).tolist())
