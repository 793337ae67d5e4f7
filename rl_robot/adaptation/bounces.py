"""Finding a ball's first bounce on the tool, as a break between two stretches of free flight."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rl_robot.core.arrays import Array
from rl_robot.tasks.physics import DOWN, GRAVITY
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tracker import NOISE_FLOOR

FLIGHT_TIME, LEAST_SIGHTINGS = 0.035, 4  # s and number, that show a flight
FREE = 2.0  # times the noise, which a flight may leave unexplained
LONGEST_HIDING = 0.4  # s for which the tool may hide a ball that bounces
LEAST_CHANGE, SIGNIFICANT = (
    0.25,
    8,
)  # m/s and standard errors, by which a bounce changes the velocity
NEAR = 0.01  # m, beyond the way that the ball travels between two sightings
FALL = GRAVITY * np.array(DOWN)


class Flight(NamedTuple):
    """The ball in the middle of a few sightings."""

    time: float
    state: Array  # (2, 3): position and velocity
    errors: Array  # (2, 1)


def first_bounce(
    times: Array, points: Array, tools: Array, noise: float, rig: Rig
) -> tuple[Flight, Flight] | None:
    """The flights before and after it. `tools` holds the tool's state at each sighting."""
    gap, noise = float(np.median(np.diff(times))), max(noise, NOISE_FLOOR)
    size = max(round(FLIGHT_TIME / gap), LEAST_SIGHTINGS)
    if len(times) < 2 * size:
        return None
    middles, states, errors, misfits = _flights(times, points, size)
    errors, misfits = noise * errors, misfits / noise
    before = np.arange(len(middles) - size)
    after, last = before + size, before + size - 1  # a flight's index is that of its first sighting
    spans = (middles[after] - middles[before])[:, None]
    changes = np.linalg.norm(states[after, 1] - states[before, 1] - FALL * spans, axis=1)
    doubts = np.hypot(errors[before, 1, 0], errors[after, 1, 0])
    travel = gap * np.linalg.norm(states[before, 1] - tools[last, 1], axis=1)
    misfit = np.hypot(misfits[before], misfits[after]) / np.sqrt(2)
    (breaks,) = np.nonzero(
        (_clearance(points[last], tools[last], rig) < NEAR + travel)
        & (changes > np.maximum(LEAST_CHANGE, SIGNIFICANT * doubts))
        & (misfit < FREE)
        & (times[after] - times[last] < LONGEST_HIDING)
    )
    if not len(breaks):
        return None
    breaks = breaks[breaks < breaks[0] + size]  # those that are the same bounce
    best = breaks[misfit[breaks].argmin()]
    first, second = (Flight(middles[row], states[row], errors[row]) for row in (best, best + size))
    return first, second


def _flights(times: Array, points: Array, size: int) -> tuple[Array, ...]:
    """Of each run of `size` sightings: time, state, errors for a noise of 1, and misfit (m)."""
    runs = sliding_window_view(times, size)
    middles = runs.mean(axis=1)
    ages = (runs - middles[:, None])[:, None]
    lines = sliding_window_view(points, size, axis=0) - FALL[:, None] * ages**2 / 2
    spread = np.square(ages).sum(axis=2)
    positions, velocities = lines.mean(axis=2), (lines * ages).sum(axis=2) / spread
    left = lines - positions[..., None] - velocities[..., None] * ages
    errors = np.stack([np.full_like(spread, size), spread], axis=1) ** -0.5
    misfits = np.sqrt(np.square(left).sum(axis=(1, 2)) / (3 * (size - 2)))
    return middles, np.stack([positions, velocities], axis=1), errors, misfits


def _clearance(points: Array, tools: Array, rig: Rig) -> Array:
    """Between the ball and the cylinder round the tool (m)."""
    offsets, normals = points - tools[:, 0], tools[:, 2]
    heights = (offsets * normals).sum(axis=1)
    radii = np.linalg.norm(offsets - heights[:, None] * normals, axis=1)
    beyond = (radii - rig.tool.radius).clip(0), heights - heights.clip(0, rig.tool.height)
    return np.asarray(np.hypot(*beyond) - rig.settings.rig.ball_radius)
