"""How a task is run on a rig. `ArmTask.procedure` names this class, or a subclass."""

import math
from typing import ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.calibration import Mount
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.finding import Finding
from rl_robot.deploy.following import LAG_ALLOWANCE, SETTLED
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, hold
from rl_robot.deploy.reasons import explain
from rl_robot.deploy.release import Release
from rl_robot.deploy.station import LEAST_SIGHTINGS, Station
from rl_robot.deploy.verdict import Verdict
from rl_robot.policies.interface import Act
from rl_robot.tasks.rig import Rig

STILL_TIME = 0.4  # s for which a ball must be seen held
STILL_SHARE = 0.8  # of its sightings; the others may be strays
FURTHEST_START = 1.5  # times the usual distance from the tool


class Procedure:
    """For a free ball, which something other than the arm brings to its start and releases."""

    verdict: ClassVar[type[Verdict]] = Verdict
    running_state: ClassVar[str] = "running"
    """On /diagnostics, while the policy acts."""
    results: ClassVar[dict[str, str]] = {"successes": "success", "failures": "failure"}
    """Those two, by the keys that count them on /diagnostics."""
    true_success: ClassVar[str] = "The attempt succeeded."
    """What sim_node logs."""
    marker_names: ClassVar[tuple[str, str]] = "tool", "line"
    """In RViz, of the tool and of the task's `lines`."""
    ringing: ClassVar[float] = 0.5
    """The share of a change of speed by which a soft joint may overshoot, while the policy acts."""
    rest_time: ClassVar[float] = SETTLED + LAG_ALLOWANCE
    """After braking (s). A robot that stopped during small motions shows then as a static error."""
    fetches_ball: ClassVar[bool] = False
    """Whether `reset` brings the ball to its start. If not, each attempt needs its own `~/start`,
    and sim_node puts the ball back."""
    explain = staticmethod(explain)
    """From a failed attempt's `Course` and the rig to its `Reason`s."""

    def __init__(self, station: Station) -> None:
        self.station = station
        self.configure()

    def configure(self) -> None:
        """Slow work that depends on the station's rig. It is called again when that changes."""

    @staticmethod
    def watch_time(rig: Rig) -> float:
        """How long `examine` must see the ball (s)."""
        return STILL_TIME

    @staticmethod
    def examine(offsets: Array, rig: Rig) -> Finding:
        """Whether the ball is at its start, by (sightings, 3) offsets from the tool at home."""
        release, place = Release(rig), np.median(offsets, axis=0)
        if np.mean(np.linalg.norm(offsets - place, axis=1) < release.blur) < STILL_SHARE:
            return Finding("held ball", "error", "The ball is not held still.", "Steady it.")
        message = f"The ball is held at {place.round(3).tolist()} m from the tool's home."
        if release.is_start(place):
            return Finding("held ball", "ok", message)
        low, high = release.places.round(2).tolist()
        fix = f"Hold it between {low} and {high}, cover other markers, or check ball_sensor."
        return Finding("held ball", "error", message, fix)

    @staticmethod
    def recording_problem(offsets: Array, rig: Rig) -> str:
        """Why a motion that begins with these sightings is no attempt, if so."""
        distance = np.linalg.norm(np.median(offsets, axis=0))
        if distance < FURTHEST_START * rig.extent:
            return ""
        return f"the ball starts {distance:.3g} m from the tool. Check ball_sensor and the units."

    def reset(self, motion: Motion, *, is_dry: bool = False) -> Move:
        """Until an episode may begin. A dry run ends before any motion."""
        station = self.station
        if is_dry and station.plans_homing(motion):
            return
        yield from station.go_home(motion)
        station.state = "waiting"
        deadline = motion.time + station.settings.guards.settle_timeout
        while True:
            motion.restart_tracker()
            since = motion.now
            yield from hold(motion, STILL_TIME)
            if not (problem := self._start_problem(motion, since)):
                break
            if motion.time > deadline:
                raise Fault(problem)
        station.warn_of_delay()
        if is_dry:
            station.result = "dry run: all is ready, and it would run the policy"

    def run_policy(self, motion: Motion, act: Act) -> Move:
        """From the end of `reset`, until the outcome is settled or the time is up."""
        station, verdict, ball = self.station, motion.verdict, motion.tracker.ball
        patience = station.settings.guards.settle_timeout
        station.state, deadline = "ready", motion.time + patience
        while ball.is_waiting:
            station.check_ball(motion)
            station.check_sensor()
            if motion.time > deadline:
                raise Fault(f"The ball was not released within {patience:g} s.")
            yield from hold(motion, motion.rig.period)
        station.state = self.running_state
        motion.start_episode(float(np.mean(motion.rig.task.wait)))
        end = motion.time + station.rig.settings.episode.duration
        while motion.time < end and not verdict.is_over(motion.time):
            if not verdict.has_gone_in:
                station.check_ball(motion)
            # No policy has learned what follows a touch that the task's physics leaves out.
            motion.act(None if ball.is_lost else act(motion.observation))
            yield
        verdict.referee.is_over = True  # no later bounce counts
        if verdict.is_false_release:
            raise Fault("The ball left its start, but does not fall. Release it from out of reach.")
        if verdict.was_held:
            station.warn("Something held the ball in mid-air. Keep clear of a moving arm.")

    def prepare_to_move(self, motion: Motion) -> Move:
        """Before a routine that can do without the ball."""
        yield from ()

    def note_step(self, motion: Motion) -> None:
        """At each step that a person steers."""

    def rehearsal_rig(self) -> Rig:
        return self.station.rig

    def mount(self) -> Mount:
        """How the ball goes along with the tool in a calibration."""
        return Mount(self.station.rig)

    def _start_problem(self, motion: Motion, since: float) -> str:
        rig = self.station.rig
        points = self.station.ball.seen_since(since, rig.settings.sensing.noise)
        if len(points) < LEAST_SIGHTINGS:
            return "The ball is not in sight. Hold it at its start, or check ball_sensor."
        found = self.examine(points - motion.measured.tool, rig)
        if found.level == "error":
            return f"{found.message} {found.fix}"
        tracked = motion.tracker.ball
        is_held = tracked.is_waiting == rig.record.start.is_waiting
        is_tracked = math.dist(tracked.position, np.median(points, axis=0)) < Release(rig).blur
        return "" if is_held and is_tracked else "The ball is not held still. Steady it."
