"""Noisy samples as a spline of the command's own kind, which can be differentiated twice."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import solveh_banded

from rl_robot.core.arrays import Array
from rl_robot.recordings.recording import Joints

TYPICAL_JERK = 50.0  # rad/s³; the fit weighs this against the noise
NOISE_FLOOR = 1e-5  # rad; keeps the fit well posed between sparse samples
DEGREE, WINDOW = 3, 5
NOISE_WINDOWS = 500


def noise_level(times: Array, values: Array) -> float:
    return float(np.sqrt(np.mean(roughness(times, values) ** 2))) if len(times) >= WINDOW else 0.0


def roughness(times: Array, values: Array) -> Array:
    """What no cubic through five samples in a row explains, on the scale of one's noise."""
    stride = 1 + len(times) // NOISE_WINDOWS
    windows = sliding_window_view(times, WINDOW)[::stride]
    weights = 1 / (windows[:, :, None] - windows[:, None] + np.eye(WINDOW)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)  # of a divided difference
    return np.asarray(sliding_window_view(values, WINDOW, axis=0)[::stride] @ weights[:, :, None])


class SmoothJoints:
    """A penalised least-squares fit with a knot at `origin` and every `period` from it.

    The noisier the samples are, the more it smooths. Beyond them the joints stand still.
    """

    def __init__(self, joints: Joints, origin: float, period: float) -> None:
        stamps, positions = joints
        self.start, self.end = stamps[0], stamps[-1]
        first, last = (math.floor((time - origin) / period) for time in (self.start, self.end))
        knots = origin + period * np.arange(first - DEGREE - 1, last + DEGREE + 3)
        design = BSpline.design_matrix(stamps, knots, DEGREE, extrapolate=True)
        points = design.shape[1]
        jerk = sparse.diags([-1.0, 3.0, -3.0, 1.0], range(4), (points - 3, points)) / period**3
        weight = (max(noise_level(*joints), NOISE_FLOOR) / TYPICAL_JERK) ** 2
        normal = design.T @ design + weight * (jerk.T @ jerk)
        bands = [np.pad(normal.diagonal(band), (0, band)) for band in range(DEGREE + 1)]
        offsets = solveh_banded(bands, design.T @ (positions - positions[0]), lower=True)
        self._spline = BSpline(knots, positions[0] + offsets, DEGREE)

    def positions(self, times: Array) -> Array:
        return np.asarray(self._spline(times.clip(self.start, self.end)))

    def waypoints(self, times: Array) -> Array:
        """(times, 3, joints): position, velocity and acceleration."""
        held = times.clip(self.start, self.end)
        waypoints = np.stack([self._spline(held, order) for order in range(3)], axis=1)
        waypoints[held != times, 1:] = 0.0
        return waypoints
