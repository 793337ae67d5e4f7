"""Whether a released ball flies, or a hand has it. The arm would follow it to that hand."""

import math
from collections import deque

import numpy as np

from rl_robot.core.vectors import Vector
from rl_robot.deploy.strangers import PlacedSighting, sighting_noise
from rl_robot.tasks.arm_task import ArmTask
from rl_robot.tasks.physics import GRAVITY
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tracker import SURPRISE

FIRST_SPAN, SPAN = 0.1, 0.2  # s of sightings to judge by: just after the release, and later
TOUCHING = 0.02  # m from the tool, within which it may bear the ball
TREMOR = 0.005  # m, the root mean square by which a held ball strays from a steady motion
HAND_SPEED = 1.5  # m/s; air may steady a faster fall
LEAST_SIGHTINGS = 4


class Flight:
    """It trusts any ball that touches the tool, or that its task ties or pulls."""

    def __init__(self, rig: Rig, blur: float) -> None:
        self._rig, self._blur = rig, blur
        self._variance = sighting_noise(rig.settings) ** 2
        self._is_free = not rig.task.ball_reach and rig.task.pull is ArmTask.pull
        self._recent: deque[PlacedSighting] = deque()
        self._start: Vector | None = None  # where it waited
        self.has_flown = not rig.record.start.is_waiting

    def note_waiting(self, sighting: PlacedSighting, place: Vector) -> None:
        self._start = None if self._may_be_borne(sighting) else place

    def is_left_behind(self, sighting: PlacedSighting) -> bool:
        """Whether it is where the ball waited, as the next ball or a marker on the chute is."""
        return self._start is not None and math.dist(sighting.point, self._start) < self._blur

    def is_held(self, sighting: PlacedSighting) -> bool:
        """Call it with each sighting of the released ball."""
        recent, span = self._recent, SPAN if self.has_flown else FIRST_SPAN
        if self._may_be_borne(sighting):
            recent.clear()
            self.has_flown = True
            return False
        recent.append(sighting)
        while len(recent) > LEAST_SIGHTINGS and sighting.stamp - recent[1].stamp >= span:
            recent.popleft()
        if len(recent) < LEAST_SIGHTINGS or sighting.stamp - recent[0].stamp < span:
            return False
        is_steady = self._is_steady()
        self.has_flown |= not is_steady
        return is_steady

    def _may_be_borne(self, sighting: PlacedSighting) -> bool:
        tool, margin = self._rig.tool, self._rig.record.ball_radius + TOUCHING + self._blur
        is_over_face = sighting.radius < tool.radius + margin
        return not self._is_free or (
            is_over_face and -margin < sighting.height < tool.height + margin
        )

    def _is_steady(self) -> bool:
        """Whether a constant, low velocity fits the sightings, and clearly better than a fall."""
        rows = np.array([(each.stamp, *each.point) for each in self._recent])
        rows -= rows.mean(axis=0)
        times, points = rows[:, 0], rows[:, 1:]
        velocity = times @ points / (times @ times)
        errors = points - np.outer(times, velocity)
        sag = -GRAVITY / 2 * (times**2 - np.mean(times**2))
        sag -= times * (times @ sag) / (times @ times)  # what no velocity can explain of a fall
        excess = sag @ (sag - 2 * errors[:, 2])  # of a fall's squared errors over these
        return bool(
            np.square(errors).sum() / len(times) < TREMOR**2 + 6 * self._variance
            and excess > 2 * SURPRISE * self._variance
            and math.hypot(*velocity) < HAND_SPEED
        )
