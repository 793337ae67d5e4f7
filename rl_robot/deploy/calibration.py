"""Find the ball sensor's frame, units and delay from a slow motion of tool and ball."""

import math
from typing import Any

import numpy as np
import yaml
from numpy.lib.stride_tricks import sliding_window_view

from rl_robot.core.arrays import Array
from rl_robot.core.vectors import Vector
from rl_robot.deploy.ball_monitor import is_position
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.following import LAG_ALLOWANCE, SETTLED
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, follow, hold, tool_jacobian
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.station import Station
from rl_robot.robots.urdf import rotation_of
from rl_robot.tasks.rig import Rig

DURATION = 20.0  # s
REACH = 0.08  # m along each axis
FREQUENCIES = np.array([0.7, 1.0, 1.3])  # rad/s; far below a hanging ball's, and all different
GRID = 0.01  # s
DELAYS = np.arange(-0.2, 0.2001, 0.001)  # s
UNITS = np.array([1.0, 0.0254, 0.01, 0.001])  # m
LONGEST_GAP = 0.3  # s between sightings
WORST_FIT = 0.003  # m


class Mount:
    """How the ball goes along with the tool: here it is fixed on the centre of the tool's face."""

    advice = "be fixed on the centre of the tool's face"
    period = 0.5  # s of the ball's own motion, which is averaged out, or else of noise

    def __init__(self, rig: Rig) -> None:
        self.height = rig.settings.rig.ball_radius  # of the ball's anchor, above the face (m)

    def prepare(self, motion: Motion) -> Move:
        yield from ()

    def shake(self, times: Array) -> Array:
        """Shifts of the tool to add at these (times, 1), for `check`."""
        return np.zeros(3)

    def ball(self, anchors: Array) -> Array:
        """For a smooth (samples, 3) path on the GRID, less its first and last."""
        return anchors[1:-1]

    def check(self, anchors: Array, sightings: Array) -> None:
        """Raises `Fault` if it is not the ball. Rows are of stamp, x, y, z, as the arm has them."""


class Calibration:
    def __init__(self, station: Station) -> None:
        self._station, self._frame, self._mount = station, "", station.procedure.mount()
        self._anchors: list[tuple[float, ...]] = []
        self._sightings: list[tuple[float, ...]] = []
        self.is_complete = False

    def routine(self) -> Routine:
        if len(self._station.rig.task.moves) < 3:
            raise Fault("A calibration moves the tool along x, y and z, and this task does not.")
        return Routine("calibration", self._run, needs_ball=True, see_raw=self._see)

    def _see(self, frame: str, stamp: float, raw: Vector) -> None:
        is_frozen = self._sightings and self._sightings[-1][1:] == raw
        if is_position(raw) and not is_frozen:
            self._frame = frame
            self._sightings.append((stamp, *raw))

    def _run(self, motion: Motion) -> Move:
        station, rig, mount = self._station, self._station.rig, self._mount
        yield from mount.prepare(motion)
        yield from station.go_home(motion)
        station.state = "calibrating"
        yield from hold(motion, SETTLED + LAG_ALLOWANCE)  # for the guard to see any static error
        time = np.arange(0, DURATION, rig.period)[:, None] + rig.period
        fade = np.sin(np.pi / 2 * (np.minimum(time, DURATION - time) / 3).clip(0, 1)) ** 2
        shifts = REACH * np.sin(FREQUENCIES * time) + mount.shake(time)
        offsets = np.linalg.solve(tool_jacobian(rig, rig.home_pose), (fade * shifts).T)
        points, pose = rig.home + (rig.action_map.coupling[:, :3] @ offsets).T, motion.measured
        for _ in follow(motion, points, "of calibration"):
            self._anchors.append((station.joints.stamp, *pose.tool + mount.height * pose.normal))
            yield
        self.is_complete = True

    def config_text(self) -> str:
        """The `ball_sensor` settings, on one line. Raises `Fault` if nothing fits."""
        anchors = np.array(self._anchors)
        sightings = _without_jumps(np.reshape(sorted(self._sightings), (-1, 4)))
        found = fit_sensor(anchors, sightings, self._mount)
        self._mount.check(anchors, _in_base_frame(sightings, found))
        found["frame"] = self._frame
        return f"ball_sensor: {yaml.safe_dump(found, default_flow_style=True, width=math.inf)}"


def _without_jumps(sightings: Array) -> Array:
    """Drops short visits to other markers, in any unit. A long one spoils the fit, which fails."""
    if len(sightings) < 2:
        return sightings
    stamps, points = sightings[:, 0], sightings[:, 1:]
    count = int(np.count_nonzero(np.abs(stamps - np.median(stamps)) < LONGEST_GAP * 1.5)) | 1
    jumps = np.linalg.norm(points - _running_median(points, count), axis=1)
    spread = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    return np.asarray(sightings[jumps <= max(spread, 3 * np.median(jumps))])


def _running_median(rows: Array, count: int) -> Array:
    """Of each row's `count` neighbours, an odd number."""
    padded = np.pad(rows, ((count // 2, count // 2), (0, 0)), "reflect")
    return np.asarray(np.median(sliding_window_view(padded, count, axis=0), axis=2))


def _in_base_frame(sightings: Array, sensor: dict[str, Any]) -> Array:
    matrix = sensor["scale"] * rotation_of(np.array(sensor["orientation"]))
    points = sightings[:, 1:] @ matrix.T + sensor["position"]
    return np.column_stack([sightings[:, 0] - sensor["delay"], points])


def fit_sensor(anchors: Array, sightings: Array, mount: Mount) -> dict[str, Any]:
    """Both arrays have rows of stamp, x, y, z: anchors in the base's frame, sightings as sent."""
    margin = DELAYS.max() + LONGEST_GAP
    grid = np.arange(anchors[0, 0] + margin, anchors[-1, 0] - margin, GRID)
    stamps = np.unique([grid[0], grid[-1], *sightings[:, 0].clip(grid[0], grid[-1])])
    if np.diff(stamps).max() > LONGEST_GAP:
        raise Fault(
            "Calibration failed: the ball was out of sight, or the sensor's clock disagrees."
        )
    medians = _running_median(sightings, 5)[2:-2]  # drops outliers
    # Averaging over whole periods, twice, removes the ball's own motion.
    box = np.ones(round(mount.period / GRID))
    weights = np.convolve(box, box) / len(box) ** 2

    def smoothed(rows: Array, times: Array) -> Array:
        columns = (np.interp(times, rows[:, 0], column) for column in rows.T[1:])
        return np.transpose([np.convolve(column, weights, "valid") for column in columns])

    def expected(delay: float) -> Array:
        return mount.ball(smoothed(anchors, grid - delay))

    seen = smoothed(medians, grid)[1:-1]
    if not np.ptp(seen, axis=0).any():
        raise Fault("Calibration failed: the sightings never changed.")
    delay = min(DELAYS, key=lambda delay: _align(seen, expected(delay))[3])
    ball = expected(delay)
    rotation, _, scale, _ = _align(seen, ball)
    unit = UNITS[np.abs(np.log(UNITS / scale)).argmin()]
    rotation, position, _, error = _align(seen, ball, unit)
    if not error < WORST_FIT:
        raise Fault(
            f"Calibration failed: sightings are {1000 * error:.0f} mm off the best fit. The ball "
            f"must {mount.advice}, and the sensor's axes must be right-handed."
        )
    roll = math.atan2(rotation[2, 1], rotation[2, 2])
    yaw = math.atan2(rotation[1, 0], rotation[0, 0])
    pitch = math.atan2(-rotation[2, 0], math.hypot(rotation[0, 0], rotation[1, 0]))
    return {
        "position": position.round(5).tolist(),
        "orientation": [round(angle, 6) for angle in (roll, pitch, yaw)],
        "scale": float(unit),
        "delay": round(float(delay), 3) + 0.0,
    }


def _align(
    source: Array, target: Array, scale: float | None = None
) -> tuple[Array, Array, float, float]:
    """Umeyama's rotation, translation and scale from source to target, and the RMS error."""
    centred, centred_target = source - source.mean(axis=0), target - target.mean(axis=0)
    left, sizes, right = np.linalg.svd(centred_target.T @ centred)
    signs = np.array([1, 1, np.linalg.det(left @ right)])
    rotation = left * signs @ right
    scale = scale or float(sizes @ signs / np.square(centred).sum())
    error = math.sqrt(np.square(scale * centred @ rotation.T - centred_target).sum(axis=1).mean())
    return rotation, target.mean(axis=0) - scale * rotation @ source.mean(axis=0), scale, error
