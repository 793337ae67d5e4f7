"""One attempt's plots: the planned against the real motion, and the ball against its tracker."""

from collections.abc import Mapping

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.reasons import BLIND_TIME, HIDDEN_SIGHTINGS, Course
from rl_robot.deploy.timeline import NANOSECONDS
from rl_robot.deploy.trace_messages import ACTION, ESTIMATE, PREDICTION
from rl_robot.recordings.account import Samples
from rl_robot.recordings.course import interpolate, joints_at, shown_times
from rl_robot.recordings.recording import Recording
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.reports.plots import Plot, Series, plot
from rl_robot.tasks.rig import Rig

LONGEST = 12.0  # s
COLOURS = "x", "y", "z", "fourth", "fifth"  # CSS classes
LEAST_MOTION, LEAST_ERROR = (-10, 10), (-2, 2)  # mm that a plot shows


class AttemptPlots:
    """Times count from the course's start, and places from the tool's home."""

    def __init__(
        self, recording: Recording, course: Course, trace: Mapping[str, Samples], rig: Rig
    ) -> None:
        self._recording, self._course, self._rig = recording, course, rig
        self._times = shown_times(recording, course, rig.period, LONGEST)
        self._trace = {
            name: ((times - recording.epoch) / NANOSECONDS, values)
            for name, (times, values) in trace.items()
        }
        self.plots: list[Plot] = []
        self.figures: dict[str, float] = {}
        if len(self._times) > 1:
            self._add_tool()
            self._add_ball()
            self._add_actions()

    def _add_tool(self) -> None:
        recording, rig, times = self._recording, self._rig, self._times
        real = tool_poses(rig, joints_at(recording, times))[0]
        name, series = rig.task.words.tool, self._places(times, real)
        if recording.command is None:
            self._add(f"The {name} (mm), as measured", series, LEAST_MOTION)
            return
        due, waypoints = recording.command
        is_near = (due >= times[0]) & (due <= times[-1])
        due, planned = due[is_near], tool_poses(rig, waypoints[is_near, 0])[0]
        errors = tool_poses(rig, joints_at(recording, due))[0] - planned
        series += self._places(due, planned, "dashed")
        self._add(f"The {name} (mm): planned (dashed) and real", series, LEAST_MOTION)
        self._add(f"The {name} (mm): real less planned", _axes(due, 1e3 * errors), LEAST_ERROR)
        self.figures["tool_error"] = float(np.linalg.norm(errors, axis=1).max(initial=0.0))

    def _add_ball(self) -> None:
        everything, (stamps, balls) = self._recording.sightings, self._course[:2]
        if not len(everything.stamps):
            return
        taken = self._recording.taken or everything
        is_stray = ~np.isin(everything.positions[:, 0], taken.positions[:, 0])
        series = self._places(taken.stamps, taken.positions, "dots")
        series += self._places(
            everything.stamps[is_stray], everything.positions[is_stray], "stray dots"
        )
        if not ({ESTIMATE, PREDICTION} <= self._trace.keys() and len(stamps)):
            self._add("The ball (mm), as sighted. The bag holds no estimate.", series, LEAST_MOTION)
            return
        times, places = self._trace[ESTIMATE]
        gaps = 1 + np.flatnonzero(np.diff(times) > BLIND_TIME)  # no line may bridge them
        series += self._places(np.insert(times, gaps, np.nan), np.insert(places, gaps, np.nan, 0))
        self._add("The ball (mm): sighted (dots) and tracked", series, LEAST_MOTION)
        series, longest = [], HIDDEN_SIGHTINGS / self._rig.settings.sensing.rate
        for name, style in (ESTIMATE, "plain"), (PREDICTION, "fourth"):
            times, places = self._trace[name]
            errors = np.linalg.norm(places - interpolate(times, stamps, balls), axis=1)
            gaps = np.diff(stamps, prepend=-np.inf, append=np.inf)[stamps.searchsorted(times)]
            series.append(Series(times, np.where(gaps < longest, 1e3 * errors, np.nan), style))
        caption = "From the sighted ball (mm): the estimate (black), and the prediction (pink)"
        self._add(caption, series, (0, LEAST_ERROR[1]))

    def _add_actions(self) -> None:
        if ACTION in self._trace:
            caption = "The policy's actions, in order: blue, orange, green, pink, yellow"
            self._add(caption, _axes(*self._trace[ACTION]), (-1, 1))

    def _places(self, times: Array, points: Array, style: str = "") -> list[Series]:
        return _axes(times, 1e3 * (points - self._rig.home_pose.tool), style)

    def _add(self, caption: str, series: list[Series], least: tuple[int, int]) -> None:
        start = self._course.start
        series = [each._replace(times=each.times - start) for each in series]
        self.plots.append(plot(caption, series, self._times[[0, -1]] - start, least))


def _axes(times: Array, values: Array, style: str = "") -> list[Series]:
    columns = zip(values.T, COLOURS, strict=False)
    return [Series(times, column, f"{colour} {style}".strip()) for column, colour in columns]
