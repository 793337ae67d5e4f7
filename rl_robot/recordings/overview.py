"""A folder of demonstrations at a glance: as values and as a plot."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rl_robot.core.errors import InputError, blamed_on
from rl_robot.core.files import write_atomically
from rl_robot.core.trees import put
from rl_robot.recordings.sources import build_rig
from rl_robot.replay.demonstrations import Demonstration, read_demonstration
from rl_robot.tasks.registry import with_released_names
from rl_robot.tasks.rig import Rig

CURVES_SHOWN = 100

Summary = dict[str, Any]


def summarise(path: Path) -> Summary:
    """The return is by the reward settings that the demonstration was made with."""
    demonstration, rig = _read(path)
    steps, has_ball = len(demonstration.actions), demonstration.has_ball
    summary = {
        "file": path.name,
        "steps": steps,
        "seconds": steps / rig.settings.control.rate,
        "return": demonstration.episode(rig).outcome.total_reward if has_ball else None,
        "success": demonstration.is_success,
        "ball": has_ball,
        "limit_violations": demonstration.limit_violations,
        "notes": list(demonstration.notes),
        "source": demonstration.source,
    }
    return with_released_names(rig.settings.task, summary)


def _read(path: Path) -> tuple[Demonstration, Rig]:
    """If its arm's files are gone, the default arm stands in, since no joint's path is needed."""
    demonstration, header = read_demonstration(path)
    task = header["task"]
    with blamed_on(path):
        try:
            return demonstration, build_rig(json.dumps(task))
        except InputError:
            put(task, ("rig", "arm"), "panda")
            return demonstration, build_rig(json.dumps(task))


def plot(paths: Sequence[Path], file: Path) -> None:
    """The driven joints from home and the ball from the tool, for an even sample of the files."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7), layout="constrained")
    formats = figure.canvas.get_supported_filetypes()
    if file.suffix[1:].lower() not in formats:
        raise InputError(f"--plot {file}: end the name in .png, .svg or .pdf.")
    rig = _read(paths[0])[1]
    words, legend = rig.task.words, {}
    colours = {words.success: "tab:green", f"no {words.success}": "tab:red", "no ball": "tab:gray"}
    left, right = np.ravel(np.array(figure.subfigures(1, 2)))
    joints = left.subplots(rig.action_size, sharex=True, squeeze=False)[:, 0]
    balls = right.subplots(3, sharex=True)
    for path in paths[:: 1 + (len(paths) - 1) // CURVES_SHOWN]:
        demonstration, header = read_demonstration(path)
        rows, has_ball = demonstration.observations.T, demonstration.has_ball
        kind = list(colours)[0 if demonstration.is_success else 1 if has_ball else 2]
        times = np.arange(rows.shape[1]) / header["meaning"]["control rate"]
        style: dict[str, Any] = {"color": colours[kind], "linewidth": 0.8, "alpha": 0.7}
        for number, axes in enumerate(joints):
            (legend[kind],) = axes.plot(times, rows[number], **style)
            axes.set_ylabel(f"driven joint {number + 1} (rad)")
        for axes, axis, row in zip(balls, "xyz", rows[rig.entries["ball_offset"]], strict=True):
            axes.plot(times, row if has_ball else np.nan * row, **style)
            axes.set_ylabel(f"ball from {words.tool}, {axis} (m)")
    figure.supxlabel("time (s)")
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=len(colours))
    image = io.BytesIO()
    figure.savefig(image, format=file.suffix[1:].lower())
    try:
        write_atomically(file, image.getvalue())
    except OSError as error:
        raise InputError(f"--plot {file}: {error.strerror}. Choose another file.") from error
