"""How the joints follow their command: a delay, a lag, and each joint's softness."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares, minimize

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.clearance import room_for
from rl_robot.adaptation.estimate import Estimate, delay_range, is_determined, standard_errors
from rl_robot.adaptation.stoppages import LONGEST, lagging
from rl_robot.core.arrays import Array
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.robots.settings import LOADS, SoftnessSettings
from rl_robot.robots.softness import respond_to_loads
from rl_robot.tasks.rig import Rig

STEP = 0.01  # s
SETTLED = 0.2  # s before an attempt at which the arm is taken to rest
NOISE = 2e-4  # rad, against which priors are weighed
MISFIT = 1e-3  # rad; likewise for springs, which only approximate an arm's coupled dynamics
TIME_PRIOR = 0.02  # s
STIFF_ENOUGH = 0.003  # m that the tool may stray from the model of stiff servos
SPRING_GUESS, SPRING_RANGE = (20.0, 0.5), ((5.0, 200.0), (0.15, 5.0))  # rad/s, damping ratio
# What is plausible for accelerations (s²), speeds (s) and their products (s²/rad).
COMPLIANCE_PRIOR = np.repeat([3e-3, 3e-4, 1e-3], [3, 3, 6])
VISIBLE_BEND = 0.002  # rad; a joint that gives way less shows nothing of its spring
INDEPENDENT_STEPS = 20


class ServoFit(NamedTuple):
    changes: dict[str, Any]  # by dotted key, of what the attempts determine
    estimates: list[Estimate]  # the command's delay and the lag come first
    notes: list[str]
    prediction: tuple[Array, Array]  # times and positions of the newest commanded attempt


def fit_servos(attempts: list[LoggedAttempt], rig: Rig, misfit: float = MISFIT) -> ServoFit:
    """The attempts must have commands. The smaller `misfit` is, the less priors count."""
    data = _Following(attempts, rig, misfit)
    configured = np.array(
        [np.mean(rig.settings.episode.command_delay), rig.settings.rig.arm.servo_lag]
    )

    def fit_timing(springs: Array | None, is_free: Array) -> tuple[Array, Array]:
        timing, errors = configured.clip(0, LONGEST), np.full(2, np.inf)

        def residuals(free: Array) -> Array:
            timing[is_free] = free
            left = data.unexplained(timing, springs)[0].T.ravel()
            return np.append(left / NOISE, (timing - configured)[is_free] / TIME_PRIOR)

        start = configured.clip(0.003, 0.09)[is_free]
        found = least_squares(residuals, start, bounds=(0, LONGEST), x_scale=0.01, ftol=1e-4)
        timing[is_free] = found.x
        errors[is_free] = standard_errors(found.jac, found.fun, len(start))
        return timing, errors

    springs, both = None, np.array([True, True])
    timing, errors = fit_timing(None, both)
    if data.tool_distance(data.unexplained(timing, None)[0]) > STIFF_ENOUGH:
        for _ in range(2):
            springs = data.fit_springs(timing)
            timing, errors = fit_timing(springs, both)
    is_known = is_determined(timing - configured, errors, TIME_PRIOR / 10)
    if not is_known.all():  # their sum may be: one of them then takes up what the other leaves
        is_free = np.arange(2) == np.argmax(np.abs(timing - configured) / errors)
        timing, alone = fit_timing(springs, is_free)
        errors[is_free] = alone[is_free]
        is_known = is_free & is_determined(timing - configured, errors, TIME_PRIOR / 10)
    kept = np.where(is_known, timing, configured)  # the springs must suit what is written
    left, compliance = data.unexplained(kept, springs)
    bends = data.unexplained(kept, None)[0] - left
    is_bent = np.abs(bends).max(axis=0) > VISIBLE_BEND
    rows = zip(("command delay", "servo lag"), configured, timing, errors, is_known, strict=True)
    estimates = [Estimate(name, "s", *figures) for name, *figures in rows]
    softness = SoftnessSettings() if is_known.any() else None  # a gentle motion bends no arm
    if springs is not None:
        is_seen = is_bent[:, None]  # other joints are stiff, and their springs idle
        frequency, damping = np.where(is_seen, springs, SPRING_GUESS).T
        softness = SoftnessSettings(
            moving_joints=data.moving.tolist(),
            frequency=frequency.round(2).tolist(),
            damping=damping.round(3).tolist(),
            compliance=np.where(is_seen, compliance, 0).clip(-0.2, 0.2).round(6).tolist(),
        )
    estimates += data.joint_estimates(timing.sum(), configured.sum(), springs, is_bent)
    changes, notes = dict[str, Any](), list[str]()
    if is_known[0]:
        changes["episode.command_delay"] = delay_range(timing[0], timing[0])
    if is_known[1]:
        changes["rig.arm.servo_lag"] = round(float(timing[1]), 4)
    if softness is not None:
        changes["rig.arm.softness"], changes["rig.arm.is_identified"] = softness.model_dump(), True
        room, notes = room_for(data.tool_distance(bends), rig)
        changes |= room
    times = data.times[-1]
    return ServoFit(changes, estimates, notes, (times, (data.measured + left)[-len(times) :]))


class _Following:
    """The attempts on a common step. Arrays are (samples of all attempts, joints) unless said."""

    def __init__(self, attempts: list[LoggedAttempt], rig: Rig, misfit: float) -> None:
        self._attempts, self._rig, self._misfit = attempts, rig, misfit
        self.moving = np.resize(rig.action_map.driven, 3)  # those that move the tool come first
        # One motion shows few of the loads apart, so the fit leans on configured springs.
        softness, joints = rig.settings.rig.arm.softness, len(rig.home)
        self._springs = np.tile(SPRING_GUESS, (joints, 1))
        self._compliance = np.zeros((joints, LOADS))
        if softness.frequency and list(softness.moving_joints) == self.moving.tolist():
            springs = np.transpose([softness.frequency, softness.damping])
            self._springs = springs.clip(*np.transpose(SPRING_RANGE))
            self._compliance = np.array(softness.compliance)
        self.times = [
            np.arange(max(each.start - SETTLED, each.joints.start), each.end, STEP)
            for each in attempts
        ]
        pairs = zip(attempts, self.times, strict=True)
        self.measured = np.vstack([attempt.joints.positions(times) for attempt, times in pairs])

    def unexplained(self, timing: Array, springs: Array | None) -> tuple[Array, Array]:
        """Predicted less measured positions, with the best compliance for these springs."""
        shortfall, commands = self._shortfall(timing)
        if springs is None:
            return shortfall, np.empty(0)
        fits = [self._project(commands, shortfall, *each) for each in enumerate(springs)]
        left, compliance = map(np.array, zip(*fits, strict=True))
        return left.T, compliance

    def fit_springs(self, timing: Array) -> Array:
        """(joints, 2): frequency and damping."""
        shortfall, commands = self._shortfall(timing)

        def cost(logs: Array, joint: int) -> float:
            left = self._project(commands, shortfall, joint, np.exp(logs))[0]
            doubt = np.square(logs - guesses[joint]).sum()
            return float(np.log(np.mean(left**2) + NOISE**2) + 0.01 * doubt)

        guesses, options = np.log(self._springs), {"bounds": np.log(SPRING_RANGE), "tol": 1e-3}
        found = [minimize(cost, guess, (joint,), **options) for joint, guess in enumerate(guesses)]
        return np.exp([each.x for each in found])

    def tool_distance(self, errors: Array) -> float:
        """How far these joint errors move the tool, but for the worst few samples (m)."""
        moved, actual = (tool_poses(self._rig, self.measured + each)[0] for each in (errors, 0))
        return float(np.quantile(np.linalg.norm(moved - actual, axis=1), 0.99))

    def joint_estimates(
        self, lag: float, configured: float, springs: Array | None, is_bent: Array
    ) -> list[Estimate]:
        """How long each joint trails its command, and its spring."""
        waypoints, estimates = np.vstack(self._waypoints(lag)), []
        for index, joint in enumerate(self._rig.chain.joints):
            shortfall, speeds = (waypoints[:, 0] - self.measured)[:, index], waypoints[:, 1, index]
            weight = speeds @ speeds + (NOISE / TIME_PRIOR) ** 2
            extra = shortfall @ speeds / weight
            error = (np.std(shortfall - extra * speeds) + NOISE) * np.sqrt(
                INDEPENDENT_STEPS / weight
            )
            name = joint.name
            estimates.append(
                Estimate(f"{name} trails by", "s", configured, lag + extra, error, error < 0.003)
            )
            if springs is not None:
                parts = zip(("frequency", "damping"), ("rad/s", ""), springs[index], strict=True)
                estimates += [
                    Estimate(f"{name} {part}", unit, value=value, is_determined=is_bent[index])
                    for part, unit, value in parts
                ]
        return estimates

    def _waypoints(self, delay: float) -> list[Array]:
        """For each attempt, (samples, 3, joints) of the delayed command."""
        waypoints = []
        for attempt, times in zip(self._attempts, self.times, strict=True):
            assert attempt.command is not None
            held = (times - delay).clip(attempt.command.x[0], attempt.command.x[-1])
            waypoints.append(np.stack([attempt.command(held, order) for order in range(3)], axis=1))
        return waypoints

    def _shortfall(self, timing: Array) -> tuple[Array, list[Array]]:
        """Of the joints from stiff servos, and the commands whose loads may explain it."""
        commands = self._waypoints(timing[0])
        stiff = [lagging(waypoints[:, 0], timing[1], STEP) for waypoints in commands]
        return np.vstack(stiff) - self.measured, commands

    def _project(
        self, commands: list[Array], shortfall: Array, joint: int, spring: Array
    ) -> tuple[Array, Array]:
        """What one joint's best compliance leaves of its shortfall, and that compliance."""
        parts = [np.empty((len(waypoints), LOADS)) for waypoints in commands]
        for waypoints, part in zip(commands, parts, strict=True):
            respond_to_loads(self.moving, tuple(spring), waypoints, STEP, part)
        responses = np.vstack(parts)
        prior = np.diag(INDEPENDENT_STEPS * (self._misfit / COMPLIANCE_PRIOR) ** 2)
        pull = responses.T @ shortfall[:, joint] + prior @ self._compliance[joint]
        compliance = np.linalg.solve(responses.T @ responses + prior, pull)
        return shortfall[:, joint] - responses @ compliance, compliance
