"""Collectors that keep a topic's serialised messages as compact arrays.

Each `add` takes the time at which the bag got a message (ns), and its bytes.
"""

import bisect
import math
import sys
from array import array
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.deploy.attempt_log import decode
from rl_robot.deploy.routine import RECORDING
from rl_robot.deploy.timeline import NANOSECONDS
from rl_robot.recordings.recording import Command, Span

JOINT_STATE, TRAJECTORY = "sensor_msgs/msg/JointState", "trajectory_msgs/msg/JointTrajectory"
DIAGNOSTICS, STRING = "diagnostic_msgs/msg/DiagnosticArray", "std_msgs/msg/String"
SIGHTING = {"point": "geometry_msgs/msg/PointStamped", "pose": "geometry_msgs/msg/PoseStamped"}
MAX_LAYOUTS = 64
RECENT = 32  # sightings, among which the original of a rejected one is looked for
STAMP_START, STAMP_END = 4, 12  # bytes, in any message that begins with a header


def nanoseconds(time: Any) -> int:
    return int(time.sec * NANOSECONDS + time.nanosec)


def our_statuses(data: bytes) -> Iterator[tuple[str, dict[str, str]]]:
    """The name and the values of each of our nodes in a message of /diagnostics."""
    for status in decode(data, DIAGNOSTICS).status:
        values = {each.key: each.value for each in status.values}
        if status.hardware_id == "rl_robot" and "state" in values:
            yield status.name, values


@dataclass
class _Layout:
    """Joint states with the same names, and so with their positions at the same bytes."""

    names: list[str]
    row: np.dtype[Any]
    start: int
    end: int
    preamble: bytes = b""  # all between stamp and positions
    rows: bytearray = field(default_factory=bytearray)
    arrivals: "array[int]" = field(default_factory=lambda: array("q"))


class JointStates:
    """Decodes only the first message of each layout, and copies bytes from the others."""

    def __init__(self) -> None:
        self._layouts: dict[tuple[object, ...], _Layout] = {}

    def add(self, arrival: int, data: bytes) -> None:
        for layout in self._layouts.values():
            if data.startswith(layout.preamble, STAMP_END) and len(data) >= layout.end:
                break
        else:
            layout = self._learn(data)
        layout.rows += data[STAMP_START:STAMP_END] + data[layout.start : layout.end]
        layout.arrivals.append(arrival)

    @property
    def names(self) -> list[str]:
        return sorted({name for layout in self._layouts.values() for name in layout.names})

    def samples(self, name: str) -> tuple[Array, Array, Array]:
        """A joint's arrivals (ns), stamps (ns) and positions, in the order of arrival."""
        parts = []
        for layout in self._layouts.values():
            if name in layout.names:
                rows = np.frombuffer(layout.rows, layout.row)
                stamps = rows["sec"].astype(np.int64) * NANOSECONDS + rows["nanosec"]
                positions = rows["positions"][:, layout.names.index(name)]
                parts.append((np.frombuffer(layout.arrivals, np.int64), stamps, positions))
        if len(parts) == 1:
            return parts[0]
        arrivals, stamps, positions = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(arrivals, kind="stable")
        return arrivals[order], stamps[order], positions[order]

    def _learn(self, data: bytes) -> _Layout:
        message = decode(data, JOINT_STATE)
        count, order = len(message.position), "<" if data[1] else ">"
        # In CDR, a text is its length, its bytes and a zero, padded to 4. Each list has a length.
        texts = message.header.frame_id, *message.name
        start = STAMP_END + sum(8 + len(text.encode()) // 4 * 4 for text in texts) + 2 * 4
        start += (STAMP_START - start) % 8 if count else 0  # doubles lie on multiples of 8
        fields = [
            ("sec", f"{order}i4"),
            ("nanosec", f"{order}u4"),
            ("positions", f"{order}f8", (count,)),
        ]
        new = _Layout(message.name[:count], np.dtype(fields), start, start + 8 * count)
        layout = self._layouts.setdefault((order, count, *texts), new)
        layout.preamble = data[STAMP_END:start]  # again, since padding need not be zero
        if len(self._layouts) > MAX_LAYOUTS:
            raise InputError(f"its joint states list their names in over {MAX_LAYOUTS} ways.")
        return layout


class BallPoints:
    """Sightings as the sensor gave them."""

    def __init__(self, type_name: str) -> None:
        self._type_name, self.frames = type_name, list[str]()
        self._times, self._points = array("q"), array("d")
        self._recent: deque[bytes] = deque(maxlen=RECENT)  # the newest first
        self.is_taken = bytearray()  # by the node's tracker

    def reject(self, _: int, data: bytes) -> None:
        """Our nodes log a sighting that they did not use again, right after it."""
        if data in self._recent:
            self.is_taken[-1 - self._recent.index(data)] = False

    def add(self, arrival: int, data: bytes) -> None:
        self._recent.appendleft(data)
        self.is_taken.append(True)
        message = decode(data, self._type_name)
        point = message.point if hasattr(message, "point") else message.pose.position
        self.frames.append(sys.intern(message.header.frame_id))
        self._times.extend((arrival, nanoseconds(message.header.stamp)))
        self._points.extend((point.x, point.y, point.z))

    def times(self) -> Array:
        """(2, sightings): arrivals and stamps (ns)."""
        return np.frombuffer(self._times, np.int64).reshape(-1, 2).T

    def points(self) -> Iterator[tuple[float, float, float]]:
        values = iter(self._points)
        return zip(values, values, values, strict=True)


class Trajectories:
    """On arrival, a message replaces all that is not yet due, as it does in the controller."""

    def __init__(self, names: list[str]) -> None:
        self._names, self._times, self._values = names, array("q"), array("d")

    def add(self, arrival: int, data: bytes) -> None:
        message = decode(data, TRAJECTORY)
        if sorted(message.joint_names) != sorted(self._names) or not message.points:
            return  # the controller rejects it
        order = [message.joint_names.index(name) for name in self._names]
        kept = bisect.bisect_right(self._times, arrival)
        del self._times[kept:], self._values[kept * 3 * len(order) :]
        start = nanoseconds(message.header.stamp) or arrival  # zero means now
        for point in message.points:
            time = start + nanoseconds(point.time_from_start)
            if time > max([arrival, *self._times[-1:]]):
                self._times.append(time)
                for row in (point.positions, point.velocities, point.accelerations):
                    is_given = len(row) == len(order)
                    self._values.extend(
                        row[order].tolist() if is_given else [math.nan] * len(order)
                    )

    def command(self, epoch: int) -> Command | None:
        times = (np.frombuffer(self._times, np.int64) - epoch) / NANOSECONDS
        waypoints = np.frombuffer(self._values).reshape(-1, 3, len(self._names))
        return Command(times, waypoints) if len(times) else None


class Diagnostics:
    """Finds the attempts in what our nodes reported. Their times are arrivals (ns)."""

    def __init__(self, running_state: str) -> None:
        self._running = running_state  # of policy_node
        self.attempts: list[Span] = []
        self.states: dict[str, str] = {}  # the last of each node

    def add(self, arrival: int, data: bytes) -> None:
        for name, values in our_statuses(data):
            before, self.states[name] = self.states.get(name, ""), values["state"]
            self._note(arrival, before, values["state"])

    def _note(self, arrival: int, before: str, state: str) -> None:
        if state != before and before in (self._running, RECORDING):
            self.attempts[-1] = self.attempts[-1]._replace(end=arrival)
        if state != before and state in (self._running, RECORDING):
            self.attempts.append(Span(arrival, math.inf, is_policy=state == self._running))
