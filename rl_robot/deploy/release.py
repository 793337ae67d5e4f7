"""Where a free ball may wait, and whether sightings show its release."""

import math
from collections import deque

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.vectors import Vector
from rl_robot.deploy.strangers import PlacedSighting, sighting_noise
from rl_robot.tasks.physics import DOWN, GRAVITY
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tracker import OUTLIER_RUN, SURPRISE

DRAWS = 512  # of the task's starts, whose bounds stand for all
PLACE_MARGIN, SPEED_MARGIN = 0.02, 0.1  # m and m/s beyond those
WINDOW = 6  # sightings, of which one may be a stray
GONE, FIT = 2.5, 0.7  # blurs from where it was held, and from a flight
TIMING = 0.002  # s by which a stamp or a fitted release may be off
FLIGHT_TIMES = np.arange(TIMING, 0.25, TIMING)[:, None, None]  # s since the release, to try


class Release:
    """The tracker takes two stray sightings for a release, so it gets only those of a flight.

    A hand that lowers the ball can pass for one this early. `Flight` finds that out 0.1 s later.
    """

    def __init__(self, rig: Rig) -> None:
        random = np.random.default_rng(0)
        balls = rig.draw_balls(lambda low, high: random.uniform(low, high, DRAWS), False)
        # Rows of lower and upper bounds. Places are from the tool at home.
        self.places = _bounds(balls["position"] - rig.home_pose.tool, PLACE_MARGIN)
        self._velocities = _bounds(balls["velocity"], SPEED_MARGIN)
        energy = np.square(balls["velocity"]).sum(axis=1) / 2 + GRAVITY * balls["position"][:, 2]
        self.top_speed = math.sqrt(2 * energy.max())  # m/s, as it reaches the table
        self.blur = math.sqrt(3 * SURPRISE) * sighting_noise(rig.settings)  # m, as the tracker's
        self._recent: deque[PlacedSighting] = deque(maxlen=WINDOW)

    def is_start(self, offset: Array | Vector) -> bool:
        return bool(((self.places[0] <= offset) & (offset <= self.places[1])).all())

    def admit(self, sighting: PlacedSighting, place: Vector) -> list[PlacedSighting]:
        """The sightings to believe now, of a ball that has been held at `place`."""
        self._recent.append(sighting)
        if math.dist(sighting.point, place) < self.blur:
            return [sighting]
        moves = np.array([each.point for each in self._recent]) - place
        is_away = np.linalg.norm(moves, axis=1) >= self.blur
        if is_away.sum() < OUTLIER_RUN or math.dist(sighting.point, place) < GONE * self.blur:
            return []
        # For each time of release, the throw that the task allows and that ends nearest to it.
        fall = GRAVITY / 2 * np.array(DOWN)
        velocities = (moves[-1] / FLIGHT_TIMES - fall * FLIGHT_TIMES).clip(*self._velocities)
        ages = np.array([[sighting.stamp - each.stamp] for each in self._recent])
        times = np.maximum(FLIGHT_TIMES - ages, 0)
        errors = np.linalg.norm(times * (velocities + fall * times) - moves, axis=2)
        fits = errors < FIT * self.blur + TIMING * np.linalg.norm(velocities, axis=2)
        is_flight = fits[:, -1] & ((~fits).sum(axis=1) <= 1)
        is_flight &= (fits & is_away).sum(axis=1) >= OUTLIER_RUN
        if not is_flight.any():
            return []
        chosen = fits[is_flight][fits[is_flight].sum(axis=1).argmax()] & is_away
        return [each for each, is_chosen in zip(self._recent, chosen, strict=True) if is_chosen]


def _bounds(rows: Array, margin: float) -> Array:
    return np.array([rows.min(axis=0) - margin, rows.max(axis=0) + margin])
