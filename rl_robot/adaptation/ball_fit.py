"""The string, the air, the cup's mount and the sensor's errors, from where the ball was seen.

Two facts need no initial state. A taut string keeps its length. And taut or slack, it pulls along
itself, so the ball's acceleration less that of gravity and air has no moment about the cup.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_lsq_spline
from scipy.optimize import least_squares

from rl_robot.adaptation.estimate import Estimate, standard_errors
from rl_robot.adaptation.swings import LoggedSwing
from rl_robot.core.arrays import Array
from rl_robot.recordings.cup_motion import cup_poses
from rl_robot.robots.ball import DOWN, GRAVITY
from rl_robot.robots.rig import Rig

KNOT_SPACING = 0.05  # s, of the spline through the sightings
WINDOW = np.hanning(22)[1:-1] / 10.5  # moments are averaged over these many times
WINDOW_STEP = 0.01  # s
LENGTH_NOISE, MOMENT_NOISE = 0.001, 0.02  # m and m²/s², beyond which residuals count less
TAUT_TENSION = 3.0  # m/s²
NUDGE = 0.001  # m and s, for slopes

# Each value's name, unit, and how far from the config it is expected to be.
VALUES = [
    ("string length", "m", 0.05),
    ("ball drag", "1/m", 0.03),
    ("sensor delay", "s", 0.02),
    *((f"sensor offset {axis}", "m", 0.02) for axis in "xyz"),
    *((f"cup mount {axis}", "m", 0.004) for axis in "xyz"),
]
PRIORS = np.array([prior for _, _, prior in VALUES])


@dataclass(frozen=True)
class BallFit:
    length: float
    drag: float
    sensor_delay: float  # s to add to `ball_sensor.delay`
    sensor_offset: Array  # m to add to `ball_sensor.position`
    mount: Array  # m to add to `rig.arm.cup_position`
    noise: float  # m on each axis of a sighting
    length_error: float  # m; the median that the fit leaves
    estimates: list[Estimate]


def fit_ball(swings: list[LoggedSwing], rig: Rig) -> BallFit:
    parts = rig.task.rig
    mounts = [_remounted(rig, NUDGE * axis) for axis in np.eye(3)]
    tracks = [_Track(swing, rig, mounts) for swing in swings]
    configured = np.array([parts.string_length, parts.ball_drag, *np.zeros(7)])

    def residuals(values: Array) -> Array:
        lengths, moments = zip(*(track.residuals(values) for track in tracks), strict=True)
        scaled = np.concatenate(lengths) / LENGTH_NOISE, np.vstack(moments).T.ravel() / MOMENT_NOISE
        softened = np.arcsinh(np.concatenate(scaled))  # a bounce or a tangle must not count much
        return np.append(softened, (values - configured) / PRIORS)

    start = configured.copy()
    start[0] += np.median(np.concatenate([track.residuals(start)[0] for track in tracks]))
    found = least_squares(residuals, start, x_scale=PRIORS, ftol=1e-6)
    errors = standard_errors(found.jac, found.fun, len(VALUES))
    is_determined = errors < np.minimum(PRIORS / 3, [0.001, 0.01, 0.002, *[0.002] * 6])
    # What the data leaves open about the mount stays as configured, and the sensor takes it up.
    is_free = is_determined | (np.arange(len(VALUES)) < 6)
    values = np.where(is_free, found.x, configured)

    def of_free(free: Array) -> Array:
        values[is_free] = free
        return residuals(values)

    of_free(least_squares(of_free, values[is_free], x_scale=PRIORS[is_free], ftol=1e-6).x)
    rows = zip(VALUES, configured, values, errors, is_determined, strict=True)
    length, drag, delay = values[:3].tolist()
    left = np.concatenate([track.residuals(values)[0] for track in tracks])
    return BallFit(
        length,
        max(drag, 0.0),
        delay,
        values[3:6],
        values[6:],
        float(np.median([track.noise for track in tracks])),
        float(np.median(np.abs(left))),
        [Estimate(name, unit, *figures) for (name, unit, _), *figures in rows],
    )


def _remounted(rig: Rig, shift: Array) -> Rig:
    return rig.changed({"rig.arm.cup_position": (rig.task.rig.arm.cup_position + shift).tolist()})


class _Track:
    """One swing on even steps: the ball as a smooth curve, and the cup."""

    def __init__(self, swing: LoggedSwing, rig: Rig, mounts: list[Rig]) -> None:
        stamps, _, points = swing.sightings
        stride = max(round(KNOT_SPACING / np.median(np.diff(stamps))), 2)
        knots = np.r_[[stamps[0]] * 6, stamps[stride + 3 : -stride - 3 : stride], [stamps[-1]] * 6]
        curve = make_lsq_spline(stamps, points, knots, k=5)
        spare = 1 - len(curve.c) / len(stamps)  # the share of the noise that a fit leaves
        self.noise = np.median(np.abs(curve(stamps) - points)) / 0.6745 / np.sqrt(spare)
        times = np.arange(stamps[0], stamps[-1], WINDOW_STEP)
        self._ball, self._velocity, self._acceleration = (curve(times, order) for order in range(3))

        positions = swing.joints.positions(times)
        self._cup = cup_poses(rig, positions)[0]
        self._by_mount = np.dstack([cup_poses(each, positions)[0] - self._cup for each in mounts])
        self._by_mount /= NUDGE
        self._cup_velocity = np.gradient(self._cup, WINDOW_STEP, axis=0)
        self._cup_acceleration = np.gradient(self._cup_velocity, WINDOW_STEP, axis=0)
        string = self._ball - self._cup
        pull = GRAVITY * np.array(DOWN) - self._acceleration
        tension = (pull * string).sum(axis=1) / np.linalg.norm(string, axis=1)
        self._is_taut = (tension > TAUT_TENSION) & (string[:, 2] < 0)

    def residuals(self, values: Array) -> tuple[Array, Array]:
        """Errors of the length where the string is taut, and (windows, 3) moments."""
        length, drag, delay = values[:3]
        cup = self._cup - delay * (self._cup_velocity - delay * self._cup_acceleration / 2)
        string = self._ball + values[3:6] - cup - self._by_mount @ values[6:]
        air = drag * np.linalg.norm(self._velocity, axis=1, keepdims=True) * self._velocity
        moments = np.cross(string, self._acceleration + air - GRAVITY * np.array(DOWN))
        starts = np.arange(5, len(moments) - len(WINDOW) - 5, len(WINDOW) // 2)
        averaged = WINDOW @ moments[starts[:, None] + np.arange(len(WINDOW))]
        return np.linalg.norm(string[self._is_taut], axis=1) - length, averaged
