"""Ball-in-cup on a rig: the arm itself empties the cup and stills the ball, then swings once."""

import math
from typing import ClassVar

from rl_robot.core.arrays import Array
from rl_robot.deploy.finding import Finding, what_and_fix
from rl_robot.deploy.motion import Motion, with_reach
from rl_robot.deploy.moves import Move
from rl_robot.deploy.procedure import Procedure
from rl_robot.deploy.station import Station
from rl_robot.policies.interface import Act
from rl_robot.robots.kinematics import pose_at
from rl_robot.tasks.ball_in_cup.hanging import (
    ball_reach,
    cup_settings,
    is_string_length,
    judge_hanging,
)
from rl_robot.tasks.ball_in_cup.lookout import GLANCE, Lookout
from rl_robot.tasks.ball_in_cup.observation import BALL_OFFSET, IN_CUP
from rl_robot.tasks.ball_in_cup.pendulum import Pendulum
from rl_robot.tasks.ball_in_cup.physics import swing_period
from rl_robot.tasks.ball_in_cup.reasons import explain_miss
from rl_robot.tasks.ball_in_cup.reset import Reset
from rl_robot.tasks.ball_in_cup.verdict import CupVerdict
from rl_robot.tasks.rig import Rig

HOLDING_PATIENCE = 3  # hold times, for a ball that goes in at the last moment and bounces


class CupProcedure(Procedure):
    verdict, running_state, fetches_ball = CupVerdict, "swinging", True
    rest_time = 0.0  # a swing is so large that a stop of the robot shows at once
    results: ClassVar = {"catches": "catch", "misses": "miss"}
    true_success, marker_names = "The ball is caught.", ("cup", "string")
    ringing = 0.0  # a swing is smooth
    explain = staticmethod(explain_miss)

    def __init__(self, station: Station) -> None:
        self._lookout = Lookout(station)
        super().__init__(station)

    def configure(self) -> None:
        self._reset = Reset(self.station, self._lookout)

    @staticmethod
    def watch_time(rig: Rig) -> float:
        """A whole swing of the ball, whose middle is where it would hang."""
        return swing_period(cup_settings(rig).rig.string_length)

    @staticmethod
    def examine(offsets: Array, rig: Rig) -> Finding:
        hanging = judge_hanging(offsets, cup_settings(rig))
        if hanging.error:
            return Finding("hanging ball", "error", *what_and_fix(hanging.error))
        if hanging.warnings:
            whats, fixes = zip(*map(what_and_fix, hanging.warnings), strict=True)
            return Finding("hanging ball", "warning", " ".join(whats), " ".join(fixes))
        message = (
            f"The ball is {hanging.length:.3f} m from the knot, "
            f"and {1000 * hanging.aside:.0f} mm beside the plumb line."
        )
        return Finding("hanging ball", "ok", message)

    @staticmethod
    def recording_problem(offsets: Array, rig: Rig) -> str:
        """It might be the tipping of the cup, or have wrong units."""
        hanging = judge_hanging(offsets, task := cup_settings(rig))
        if not is_string_length(hanging.length, task):
            return (
                f"the ball starts {hanging.length:.3g} m from the cup, not "
                f"{task.rig.string_length:g} m. Check rig.string_length, ball_sensor and the units."
            )
        return hanging.error if hanging.is_above else ""

    def reset(self, motion: Motion, *, is_dry: bool = False) -> Move:
        return self._reset.run(motion, is_dry=is_dry)

    def run_policy(self, motion: Motion, act: Act) -> Move:
        station, task, verdict = self.station, cup_settings(self.station.rig), motion.verdict
        assert isinstance(verdict, CupVerdict)
        station.state, start, has_flown = self.running_state, motion.time, False
        motion.start_episode()
        while not verdict.is_over(motion.time):
            observation, is_in = motion.observation, verdict.has_gone_in
            overtime = HOLDING_PATIENCE * task.episode.hold_time if verdict.may_be_in else 0.0
            if motion.time - start >= task.episode.duration + overtime:
                break
            self.note_step(motion)
            x, y, height = observation[BALL_OFFSET:][:3]
            is_near_axis = math.hypot(x, y) < task.rig.string_length / 2
            has_flown |= height > task.rig.cup_depth and is_near_axis
            is_past = has_flown and height < -task.rig.cup_depth
            if not verdict.may_be_in:
                station.check_ball(motion)
                if is_past and not observation[IN_CUP]:
                    break  # a policy knows no second try
            is_late = motion.time - start >= task.episode.duration  # no policy has seen such a time
            motion.act(None if is_in or is_past or is_late else act(observation))
            yield

    def prepare_to_move(self, motion: Motion) -> Move:
        return self._lookout.prepare_to_move(motion)

    def note_step(self, motion: Motion) -> None:
        """So that the next start does not take a marker below the cup for the hanging ball."""
        if motion.verdict.has_gone_in:
            self._lookout.decoy = self.station.ball.position

    def rehearsal_rig(self) -> Rig:
        """For the string as it is seen now, or else as last measured."""
        station, lookout, rig = self.station, self._lookout, self.station.rig
        cup = pose_at(rig.record.arm, station.joints.positions).tool
        since = station.joints.stamp - GLANCE - station.ball.delay
        lookout.note_length(lookout.find_ball(since, cup))
        return with_reach(rig, ball_reach(lookout.string_length, cup_settings(rig)))

    def mount(self) -> Pendulum:
        return Pendulum(self.station.rig, self._lookout)
