"""What sightings say of an attempt, live or recorded: which are the ball, and how it went."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, kernel
from rl_robot.core.vectors import load
from rl_robot.deploy.flight import Flight
from rl_robot.deploy.release import Release
from rl_robot.deploy.strangers import TOP_SPEED, PlacedSighting
from rl_robot.tasks import hooks
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tool_path import tool_at
from rl_robot.tasks.tracker import LONGEST_GAP, SILENT_SIGHTINGS, predict_ball

NEAR_TOOL = 0.13  # m beyond the tool's height, within which a ball that vanishes may be in it
FALL_TIME = 0.09  # s in which a ball that drops is well clear of any noise
NEAR_TABLE = 0.05  # m, since a ball may bounce there between two sightings


class Verdict:
    """For a free ball, by the task's `judge` on the tracker's estimate. Times are a motion's."""

    has_gone_in = False
    """Whether the tool carries the ball. One that vanished far from it is lost instead."""
    was_held = False
    """Whether something held the ball in mid-air after its release, which fails the attempt."""
    is_false_release = False
    """Whether it did so from the release on."""

    def __init__(self, rig: Rig, controller: Record) -> None:
        self._rig, self._tracker, self._ball = rig, controller.tracker, controller.tracker.ball
        self._release, self._referees = Release(rig), np.zeros(1, rig.layouts.referee)
        self.top_speed, self.referee = max(self._release.top_speed, TOP_SPEED), self._referees[0]
        self._records = boxed(controller), boxed(rig.record), np.zeros(1, self._tracker.dtype)
        sensing = rig.settings.sensing
        self._patience = sensing.delay[1] + SILENT_SIGHTINGS / sensing.rate
        self._release_time = FALL_TIME + SILENT_SIGHTINGS / sensing.rate  # to recognise one
        self._near_tool = rig.tool.height + max(NEAR_TOOL, 2 * self.top_speed / sensing.rate)
        self._judged_at, self._expects_entry = 0.0, False
        self.last: PlacedSighting | None = None  # that the tracker took
        self.restart()

    def restart(self) -> None:
        """With the tracker."""
        self._referees.fill(0)
        self.referee.miss, self.last, self.has_gone_in = math.inf, None, False
        self._flight = Flight(self._rig, self._release.blur)
        self.was_held = self.is_false_release = self._is_known = False

    def is_over(self, time: float) -> bool:
        """Whether the outcome is settled, before the episode's time is up."""
        return bool(self.referee.is_over)

    def is_success(self, time: float) -> bool:
        """If the attempt were to end now."""
        is_known = self._is_known and self.has_gone_in == self._ball.is_carried
        return bool(self.referee.is_success and is_known)

    def admit(self, sighting: PlacedSighting) -> list[PlacedSighting] | None:
        """The sightings to take in place of this one, or None to weigh it as usual."""
        if not (self._ball.is_waiting and self._tracker.sightings):
            return [] if self._flight.is_left_behind(sighting) else None
        admitted = self._release.admit(sighting, load(self._ball.position))
        is_overdue = not admitted and sighting.stamp > self._tracker.seen_at + self._release_time
        if is_overdue and self._release.is_start(sighting.offset):
            self._tracker.sightings, self._tracker.covariance[0] = 0, 1.0  # it is held elsewhere
            self._flight = Flight(self._rig, self._release.blur)
            return None
        return [each for each in admitted if each.stamp > self._tracker.seen_at]

    def doubts(self, sighting: PlacedSighting) -> bool:
        """Whether it is likelier a marker than the ball, even where the tracker expects that."""
        is_in_tool = sighting.is_on_arm and sighting.height < self._rig.tool.height
        return self.has_gone_in or (self._expects_entry and is_in_tool)

    def is_found(self, sighting: PlacedSighting, refusals: int) -> bool:
        """Whether the tracker has no ball, or a wrong one, and this is where the ball must be."""
        return not self._tracker.sightings and self._release.is_start(sighting.offset)

    def is_in_reach(self, sighting: PlacedSighting) -> bool:
        """Whether the ball can be there at all."""
        return self.last is not None and sighting.is_in_reach(self.last, self.top_speed)

    def follow(self, sighting: PlacedSighting) -> None:
        """The tracker took this one."""
        self.last, self.has_gone_in = sighting, False
        if self._ball.is_waiting:
            self._flight.note_waiting(sighting, load(self._ball.position))
        elif not self.referee.is_over and self._flight.is_held(sighting):
            self.referee.is_over, self.referee.is_success = True, False
            self.was_held, self.is_false_release = True, not self._flight.has_flown
        self._judge(sighting.stamp)

    def note_stir(self, sighting: PlacedSighting) -> None:
        """Something that the tracker did not take has moved."""

    def note_time(self, time: float) -> None:
        """After each observation. Where sightings are overdue, it judges the prediction."""
        is_near = self.last is not None and math.hypot(*self.last.offset) < self._near_tool
        self.has_gone_in = is_near and bool(self._ball.is_carried)
        self._expects_entry = bool(self._tracker.predicted.is_carried)
        if not self.referee.is_over:  # the tracker goes on imagining a ball that is out of sight
            self._is_known = self.has_gone_in or time - self._tracker.heard_at < LONGEST_GAP
        self._judge(time - self._patience)

    def _judge(self, time: float) -> None:
        step, self._judged_at = time - self._judged_at, max(time, self._judged_at)
        _judge_estimate(*self._records, self._referees, time, step)


@kernel
def _judge_estimate(
    controllers: Array, rigs: Array, spares: Array, referees: Array, time: float, step: float
) -> None:
    path, rig, referee = controllers[0].path, rigs[0], referees[0]
    spares[0] = controllers[0].tracker
    if step > 0.0 and spares[0].sightings and not (spares[0].ball.is_waiting or referee.is_over):
        predict_ball(spares[0], rig, path, time, time)
        ball = spares[0].predicted
        referee.time += step
        hooks.judge(rig, referee, ball, tool_at(path, time), step)
        if ball.position[2] < rig.ball_radius + NEAR_TABLE:
            referee.is_over, referee.is_success = True, False
