"""The fitted rig's prediction of the newest swing, against its recording."""

import io

import numpy as np
from matplotlib.figure import Figure

from rl_robot.adaptation.identification import Identification
from rl_robot.adaptation.swings import LoggedSwing
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import kernel
from rl_robot.core.vectors import load, scale, store, subtract
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.robots.ball import advance_ball
from rl_robot.tasks.rig import Rig

STEP = 0.002  # s
FIRST_SIGHT = 0.25  # s of sightings that give the ball's first state


def predict_ball(swing: LoggedSwing, rig: Rig, offset: Array, delay: float) -> tuple[Array, Array]:
    """Times and positions, from the first sightings and the measured joints alone."""
    stamps, points = swing.sightings.stamps - delay, swing.sightings.positions + offset
    start = max(swing.start - FIRST_SIGHT, stamps[0] + FIRST_SIGHT)
    near = np.argsort(np.abs(stamps - start))[
        : max(int(2 * FIRST_SIGHT * rig.settings.sensing.rate), 8)
    ]
    position, velocity = np.polynomial.polynomial.polyfit(stamps[near] - start, points[near], 4)[:2]
    times = np.arange(start, max(stamps[-1], start + STEP), STEP)
    cups = tool_poses(rig, swing.joints.positions(times))[0]
    length, balls = rig.settings.rig.string_length, np.empty_like(cups)
    balls[0] = cups[0] + (position - cups[0]) * length / np.linalg.norm(position - cups[0])
    _swing(cups, balls, velocity.copy(), length, rig.settings.rig.ball_drag)
    return times, balls


def plot_fit(found: Identification, configured: Rig, fitted: Rig, author: str) -> bytes:
    """A PNG: the ball on the left, and how far the joints leave the cup from its command."""
    swing, ball = found.swings[-1], found.ball
    figure = Figure(figsize=(12, 8), layout="constrained")
    axes = figure.subplots(3, 2, sharex=True)
    seen_at = swing.sightings.stamps - ball.sensor_delay - swing.start
    seen = swing.sightings.positions + ball.sensor_offset
    _draw(axes[:, 0], seen_at, seen, "recorded", "k.")
    for label, rig, style in (("configured", configured, "C1--"), ("fitted", fitted, "C0-")):
        times, balls = predict_ball(swing, rig, ball.sensor_offset, ball.sensor_delay)
        _draw(axes[:, 0], times - swing.start, balls, label, style)
    if found.servos and swing.command is not None:
        times, predicted = found.servos.predictions[-1]
        commanded = tool_poses(fitted, swing.command(times))[0]
        for positions, style in ((swing.joints.positions(times), "k."), (predicted, "C0-")):
            strays = 1000 * (tool_poses(fitted, positions)[0] - commanded)
            _draw(axes[:, 1], times - swing.start, strays, None, style)
    for axis, (left, right) in zip("xyz", axes, strict=True):
        left.set_ylabel(f"ball {axis} (m)")
        right.set_ylabel(f"cup less its command, {axis} (mm)")
    figure.supxlabel("time from the swing's start (s)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": author})
    return image.getvalue()


def _draw(axes: Array, times: Array, points: Array, label: str | None, style: str) -> None:
    for each, column in zip(axes, points.T, strict=True):
        each.plot(times, column, style, label=label, markersize=3)


@kernel
def _swing(cups: Array, balls: Array, first_velocity: Array, length: float, drag: float) -> None:
    ball, velocity = load(balls[0]), load(first_velocity)
    for step in range(1, len(cups)):
        before, after = load(cups[step - 1]), load(cups[step])
        carried = scale(subtract(after, before), 1 / STEP)
        ball, velocity, _ = advance_ball(ball, velocity, before, after, carried, length, STEP, drag)
        store(balls[step], ball)
