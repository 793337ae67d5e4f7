"""What a recorded motion asks beyond the arm's limits."""

from dataclasses import replace

import numpy as np

from rl_robot.recordings.reference import Reference
from rl_robot.robots.audit import SAMPLE_PERIOD, count_violations, interpolate_waypoints
from rl_robot.tasks.rig import Rig

# A fit to measured joints overshoots where the acceleration jumps, and says nothing of jerk.
ACCELERATION_DOUBT = 1.3


def audit(reference: Reference, steps: int, rig: Rig) -> tuple[int, list[str]]:
    """The milliseconds of the first `steps` that break a limit, and notes on the worst excess."""
    limits = rig.limits
    if reference.is_commanded:
        positions = interpolate_waypoints(reference.waypoints[: steps + 1], rig.period)
    else:
        arm, times = reference.measured, reference.times
        start, end = max(times[0], arm.start), min(times[steps], arm.end)
        positions = arm.positions(np.arange(start, end, SAMPLE_PERIOD))
        doubted = limits.acceleration * ACCELERATION_DOUBT
        limits = replace(limits, acceleration=doubted, jerk=np.full_like(doubted, np.inf))
    positions = np.asfortranarray(positions)  # the checks run along time
    violations = count_violations(positions, limits)
    if not violations:
        return 0, []
    notes = [f"It exceeds the arm's limits for {violations} ms."]
    names = [joint.name for joint in rig.chain.joints]
    beyond = np.maximum(limits.lower - positions, positions - limits.upper).max(axis=0)
    for joint in np.flatnonzero(beyond > 0):
        notes.append(f"{names[joint]} goes {beyond[joint]:.3f} rad beyond its range.")
    for order, quantity in enumerate(("velocity", "acceleration", "jerk"), start=1):
        peaks = np.abs(np.diff(positions, order, axis=0)).max(0, initial=0) / SAMPLE_PERIOD**order
        shares = peaks / getattr(rig.limits, quantity)
        if (peaks > getattr(limits, quantity)).any():
            worst = shares.argmax()
            notes.append(f"{names[worst]} reaches {shares[worst]:.0%} of its {quantity} limit.")
    return violations, notes
