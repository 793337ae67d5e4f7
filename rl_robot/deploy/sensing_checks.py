"""The doctor's verdicts on what is measured. The guards' own monitors and limits decide."""

import math
from collections.abc import Iterator

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.deploy.ball_monitor import BallMonitor
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.finding import Finding, what_and_fix
from rl_robot.deploy.joint_monitor import MAX_CLOCK_LEAD, JointMonitor
from rl_robot.deploy.motion import procedure_of
from rl_robot.deploy.reasons import DELAY_WARNING
from rl_robot.deploy.survey import Survey
from rl_robot.robots.kinematics import pose_at
from rl_robot.tasks.rig import Rig

CLOCK_WARNING = 0.01  # s
RATE_SLACK = 0.75  # the share of an expected rate below which it warns
CLOCK_FIX = (
    "Use one computer or PTP, stamp each message when it is measured, and turn off sim time."
)


def listening_time(rig: Rig) -> float:
    """As long as the task must see its ball, and at least enough to judge rates (s)."""
    return max(procedure_of(rig).watch_time(rig), 1.0) + 0.2


def check_sensing(
    survey: Survey, settings: Settings, rig: Rig, names: list[str]
) -> Iterator[Finding]:
    joints, places = JointMonitor(names, settings.guards.joint_timeout), list[Array]()
    if survey.joints.can_connect:
        yield from _check_joints(survey, settings, joints)
    if survey.ball.can_connect:
        yield from _check_sightings(survey, settings, rig, places)
    if np.isfinite(joints.positions).all():
        yield _check_distance(joints, settings, rig)
        if places:
            procedure, pose = procedure_of(rig), pose_at(rig.record.arm, joints.positions)
            tool = (pose if rig.task.ball_reach else rig.home_pose).tool  # a tied ball goes along
            yield procedure.examine(np.array(places) - tool, rig)


def _check_joints(survey: Survey, settings: Settings, joints: JointMonitor) -> Iterator[Finding]:
    """Feeds `joints`."""
    messages = survey.joint_messages
    seen = {name for message in messages for name in message.names[: len(message.positions)]}
    if not messages:
        yield Finding("joint rate", "error", "No joint state came.", "Activate the broadcaster.")
        return
    if missing := [name for name in joints.names if name not in seen]:
        message = (
            f"No position of {', '.join(missing)}; only of {', '.join(sorted(seen)) or 'none'}."
        )
        fix = "Give your arm's --config, or set driver.joint_names, from base to flange."
        yield Finding("joint names", "error", message, fix)
        return
    yield Finding("joint names", "ok", f"All {len(joints.names)} have positions.")
    ages, stamps = [], []
    for each in messages:
        try:
            joints.add(*each)
        except Fault as fault:
            yield Finding("joint states", "error", str(fault), "Connect the driver to the arm.")
            return
        if joints.stamp > -math.inf and not set(each.names).isdisjoint(joints.names):
            ages.append(each.arrival - each.stamp)
            stamps.append(joints.stamp)
    yield (clock := _check_clock(min(ages), settings))
    if clock.level != "error":
        limits = settings.control.rate, settings.guards.joint_timeout
        fix = "Set driver.joint_states to the driver's fastest topic, and use a wired network."
        yield _check_rate("joint rate", np.add(stamps, min(ages)), survey, *limits, fix)


def _check_clock(age: float, settings: Settings) -> Finding:
    """`age` is that of the promptest joint state, so it holds the least of the network's delay."""
    message = f"Joint states are stamped {-1000 * age:+.1f} ms from this computer's time."
    if not -MAX_CLOCK_LEAD <= age <= settings.guards.joint_timeout:
        return Finding("clock", "error", message, CLOCK_FIX)
    if abs(age) > CLOCK_WARNING:
        return Finding("clock", "warning", message, CLOCK_FIX)
    return Finding("clock", "ok", message)


def _check_rate(
    check: str, times: Array, survey: Survey, expected: float, timeout: float, fix: str
) -> Finding:
    times = np.unique(times)
    rate = (len(times) - 1) / np.ptp(times) if len(times) > 1 else 0.0
    gap = np.diff([survey.start, *times, survey.end]).max()
    message = f"{rate:.0f} Hz, with gaps of up to {1000 * gap:.0f} ms."
    if gap > timeout:
        return Finding(check, "error", f"{message} The guard allows {1000 * timeout:.0f}.", fix)
    if rate < RATE_SLACK * expected:
        return Finding(check, "warning", f"{message} The policy expects {expected:.0f} Hz.", fix)
    return Finding(check, "ok", message)


def _check_sightings(
    survey: Survey, settings: Settings, rig: Rig, places: list[Array]
) -> Iterator[Finding]:
    """Fills `places` with the usable ones, in the base's frame."""
    ball, sensing = BallMonitor(settings.ball_sensor, rig.chain.base), settings.sensing
    times, delays, problem = [], [], ""
    for each in survey.sightings:
        sighting = ball.add(*each)
        problem = ball.problem or problem
        if sighting and (ball.moved_at == each.arrival or not sensing.noise):  # not a frozen pose
            times.append(sighting[0])
            delays.append(each.arrival - sighting[0])
            places.append(np.array(sighting[1]))
    if problem and 2 * len(places) < len(survey.sightings):  # a pause of ours may age a few
        what, fix = what_and_fix(problem)
        yield Finding("sightings", "error", what, fix or CLOCK_FIX)
        return
    if len(places) < 2:
        places.clear()
        message = f"None is usable: {len(survey.sightings)} came, frozen, zero or not finite."
        yield Finding("sightings", "error", message, "Put the ball in the sensor's view.")
        return
    delay = float(np.median(delays))
    message = f"They come in the right frame, {1000 * delay:.0f} ms late."
    if delay > sensing.delay[1] + DELAY_WARNING:
        yield Finding("sightings", "warning", message, "Train with this sensing.delay.")
    else:
        yield Finding("sightings", "ok", message)
    limits = sensing.rate * (1 - sensing.dropout), settings.guards.ball_timeout
    fix = "Clear the sensor's view and raise its rate, or train with this sensing.rate."
    yield _check_rate("ball rate", np.add(times, delay), survey, *limits, fix)


def _check_distance(joints: JointMonitor, settings: Settings, rig: Rig) -> Finding:
    distances, allowed = np.abs(joints.positions - rig.home), settings.guards.start_distance
    message = (
        f"{joints.names[distances.argmax()]} is farthest from it, at {distances.max():.2f} rad."
    )
    if distances.max() > allowed:
        fix = f"Jog the arm to within {allowed} rad of {rig.home.tolist()}."
        return Finding("home", "error", message, fix)
    return Finding("home", "ok", message)
