"""The fitted rig's prediction of the newest attempt, against its recording."""

import io

import numpy as np
from matplotlib.figure import Figure

from rl_robot.adaptation.ball_fit import Problem
from rl_robot.adaptation.identification import Identification
from rl_robot.adaptation.shooting import DELAY, OFFSET, WINDOW, Windows
from rl_robot.core.arrays import Array
from rl_robot.recordings.sources import rig_of
from rl_robot.recordings.tool_motion import tool_poses


def plot_fit(found: Identification, author: str) -> bytes:
    """A PNG: the ball on the left, and how far the joints leave the tool from its command.

    A single motion is predicted whole, and any other a window at a time.
    """
    attempt, values, rig = found.attempts[-1], found.ball.values, found.configured
    figure = Figure(figsize=(12, 8), layout="constrained")
    axes = figure.subplots(3, 2, sharex=True)
    windows = Windows([attempt], rig, np.inf if rig.task.plans_once else WINDOW)
    problem = Problem(windows, rig)
    problem.solve(values, np.zeros(len(values), bool))
    times, seen = windows.stamps - values[DELAY] - attempt.start, windows.points + values[OFFSET]
    _draw(axes[:, 0], times, seen, "recorded", "k.")
    moved = problem.states.copy()  # to where the configured rig has the ball at the start
    moved[:, :3] += rig.record.start.position - rig_of(found.settings).record.start.position
    for label, each, states, style in (
        ("configured", problem.configured, moved, "C1--"),
        ("fitted", values, problem.states, "C0-"),
    ):
        _draw(axes[:, 0], times, windows.predict(each, each[[DELAY]], states), label, style)
    if found.servos and attempt.command is not None:
        times, predicted = found.servos.prediction
        commanded = tool_poses(rig, attempt.command(times))[0]
        for positions, style in ((attempt.joints.positions(times), "k."), (predicted, "C0-")):
            strays = 1000 * (tool_poses(rig, positions)[0] - commanded)
            _draw(axes[:, 1], times - attempt.start, strays, None, style)
    for axis, (left, right) in zip("xyz", axes, strict=True):
        left.set_ylabel(f"ball {axis} (m)")
        right.set_ylabel(f"{rig.task.words.tool} less its command, {axis} (mm)")
    figure.supxlabel(f"time from the {rig.task.words.attempt}'s start (s)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": author})
    return image.getvalue()


def _draw(axes: Array, times: Array, points: Array, label: str | None, style: str) -> None:
    """A curve, or one for each window."""
    for axis, each in enumerate(axes):
        each.plot(times.T, points[..., axis].T, style, markersize=3)[0].set_label(label)
