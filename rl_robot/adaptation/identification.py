"""From logged attempts to the settings of the rig that made them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rl_robot.adaptation.ball_fit import BallFit, fit_ball
from rl_robot.adaptation.estimate import Estimate
from rl_robot.adaptation.servo_fit import ServoFit, fit_servos
from rl_robot.adaptation.swings import LoggedSwing
from rl_robot.core.config import changed
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.settings import Settings
from rl_robot.core.task_settings import ControlSettings
from rl_robot.robots.rig import Rig

MAX_SWINGS = 40  # the newest
SAME_STRING = 0.008  # m
WORST_FIT = 0.004  # m; with more left unexplained, the rig is not a ball on a string from this cup
DELAY_MARGIN = 0.005  # s on either side of a measured delay, for training
LONGEST_DELAY = 0.1  # s, as the settings allow


@dataclass(frozen=True)
class Identification:
    settings: Settings
    changes: dict[str, Any]  # by dotted key
    estimates: list[Estimate]
    swings: list[LoggedSwing]
    skipped: list[str]
    ball: BallFit
    servos: ServoFit | None  # None without commands


def identify(swings: Sequence[LoggedSwing], settings: Settings, rig: Rig) -> Identification:
    """All the swings must have been read with these settings."""
    if not swings:
        raise LearningError("No swing was logged with the ball in sight.")
    swings, skipped = _like_the_newest(swings[-MAX_SWINGS:], rig)
    commanded = [swing for swing in swings if swing.command is not None]
    with threadpool_limits(1):  # the matrices are small, and more threads only spin
        ball = fit_ball(swings, rig)
        servos = fit_servos(commanded, rig) if commanded else None
    if not ball.length_error < WORST_FIT + ball.noise:
        raise LearningError(
            f"The sightings are {1000 * ball.length_error:.0f} mm off the best fit. Check that all "
            "logs are of one rig, and call ~/calibrate if the sensor's axes may be turned."
        )
    sensing, measured = _sensing(swings, ball, settings)
    changes = _ball_changes(ball, settings) | sensing
    estimates = [*ball.estimates, *measured]
    if servos:
        # The limiter guards the command, and a soft arm strays from that.
        clearance = round(ControlSettings().clearance + servos.largest_bend, 3)
        changes |= {
            "episode.command_delay": _around(servos.delay, servos.delay),
            "rig.arm.servo_lag": servos.lag,
            "rig.arm.softness": servos.softness.model_dump(),
            "control.clearance": max(settings.control.clearance, clearance),
        }
        estimates += servos.estimates
    else:
        estimates.append(
            Estimate("the servos, with no command logged", "", np.nan, np.nan, np.nan, False)
        )
    try:
        return Identification(
            changed(settings, changes), changes, estimates, swings, skipped, ball, servos
        )
    except InputError as error:
        raise LearningError(f"The best fit is no possible rig. {error}") from error


def _like_the_newest(
    swings: Sequence[LoggedSwing], rig: Rig
) -> tuple[list[LoggedSwing], list[str]]:
    """A log folder may hold attempts from before the string was changed."""
    lengths, kept, skipped = [swing.hanging_length(rig) for swing in swings], [], []
    for swing, length in zip(swings, lengths, strict=True):
        if abs(length - lengths[-1]) < SAME_STRING:
            kept.append(swing)
        else:
            skipped.append(
                f"{swing.source}: it hangs at {length:.3f} m, the newest at {lengths[-1]:.3f} m."
            )
    return kept, skipped


def _ball_changes(ball: BallFit, settings: Settings) -> dict[str, Any]:
    sensor = settings.ball_sensor
    return {
        "rig.string_length": round(ball.length, 4),
        "rig.ball_drag": round(ball.drag, 4),
        "rig.arm.cup_position": (settings.rig.arm.cup_position + ball.mount).round(4).tolist(),
        "ball_sensor.position": (sensor.position + ball.sensor_offset).round(4).tolist(),
        "ball_sensor.delay": round(sensor.delay + ball.sensor_delay, 4),
    }


def _sensing(
    swings: list[LoggedSwing], ball: BallFit, settings: Settings
) -> tuple[dict[str, Any], list[Estimate]]:
    """What can simply be counted."""
    lateness = np.concatenate([each.sightings.arrivals - each.sightings.stamps for each in swings])
    lateness += ball.sensor_delay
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
