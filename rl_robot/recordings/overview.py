"""A folder of demonstrations at a glance: as values and as a plot."""

import functools
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rl_robot.config.loader import validate
from rl_robot.core.errors import InputError, blamed_on
from rl_robot.core.files import write_atomically
from rl_robot.replay.demonstrations import read_demonstration
from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks import observation as index
from rl_robot.tasks.settings import TaskSettings

CURVES_SHOWN = 100
COLOURS = {"catch": "tab:green", "no catch": "tab:red", "no ball": "tab:gray"}

Summary = dict[str, Any]


def summarise(path: Path) -> Summary:
    """The return is by the reward settings that the demonstration was made with."""
    demonstration, header = read_demonstration(path)
    with blamed_on(path):
        task = _task(json.dumps(header.get("task", {})))
    steps, has_ball = len(demonstration.actions), demonstration.has_ball
    return {
        "file": path.name,
        "steps": steps,
        "seconds": steps / task.control.rate,
        "return": demonstration.episode(task).outcome.total_reward if has_ball else None,
        "catch": demonstration.is_success,
        "ball": has_ball,
        "limit_violations": demonstration.limit_violations,
        "notes": list(demonstration.notes),
        "source": demonstration.source,
    }


@functools.lru_cache(maxsize=16)
def _task(text: str) -> TaskSettings:
    """Checking settings takes longer than the rest of a summary, and files mostly share them."""
    return validate(TaskSettings, json.loads(text))


def plot(paths: Sequence[Path], file: Path) -> None:
    """The driven joints from home and the ball from the cup, for an even sample of the files."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7), layout="constrained")
    formats = figure.canvas.get_supported_filetypes()
    if file.suffix[1:].lower() not in formats:
        raise InputError(f"--plot {file}: end the name in .png, .svg or .pdf.")
    axes, legend = figure.subplots(ACTIONS, 2, sharex=True), {}
    for path in paths[:: 1 + (len(paths) - 1) // CURVES_SHOWN]:
        demonstration, header = read_demonstration(path)
        seen, has_ball = demonstration.observations, demonstration.has_ball
        kind = "catch" if demonstration.is_success else "no catch" if has_ball else "no ball"
        times = np.arange(len(seen)) / header["meaning"]["control rate"]
        style: dict[str, Any] = {"color": COLOURS[kind], "linewidth": 0.8, "alpha": 0.7}
        for row, (joint, ball) in enumerate(axes):
            (legend[kind],) = joint.plot(times, seen[:, index.JOINT_OFFSET + row], **style)
            if has_ball:
                ball.plot(times, seen[:, index.BALL_OFFSET + row], **style)
    for row, (joint, ball) in enumerate(axes):
        joint.set_ylabel(f"driven joint {row + 1} (rad)")
        ball.set_ylabel(f"ball from cup, {'xyz'[row]} (m)")
    figure.supxlabel("time (s)")
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=len(COLOURS))
    image = io.BytesIO()
    figure.savefig(image, format=file.suffix[1:].lower())
    try:
        write_atomically(file, image.getvalue())
    except OSError as error:
        raise InputError(f"--plot {file}: {error.strerror}. Choose another file.") from error
