"""Whether two chains describe the same arm, by where they put its parts in poses around home."""

from collections.abc import Iterator, Sequence

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.robots.urdf import Chain

TOLERANCE = 0.005  # m; calibrated URDFs of one model differ by less
AXIS_LENGTH = 0.1  # m, at which the direction of a joint's axis is compared


def has_same_motion(one: Chain, other: Chain, home: Sequence[float]) -> bool:
    """The flanges go to the same places, which is what a policy needs."""
    return _agree(one, other, home, slice(-1, None))


def has_same_frames(one: Chain, other: Chain, home: Sequence[float]) -> bool:
    """So do the joints' origins and axes, to which capsules are fixed."""
    return _agree(one, other, home, slice(None))


def _agree(one: Chain, other: Chain, home: Sequence[float], compared: slice) -> bool:
    if not len(one.joints) == len(other.joints) == len(home):
        return False
    probes = np.add(home, np.eye(len(home) + 1, len(home)))
    ours, theirs = (
        np.array([list(_landmarks(chain, probe))[compared] for probe in probes])
        for chain in (one, other)
    )
    return bool(np.abs(ours - theirs).max() < TOLERANCE)


def _landmarks(chain: Chain, positions: Array) -> Iterator[Array]:
    """Two points on each joint's axis, and then the flange, in the base's frame."""
    frame: Array = np.eye(4)
    for joint, position in zip(chain.joints, positions, strict=True):
        frame, motion = frame @ joint.origin, np.eye(4)
        yield frame[:3, 3]
        yield frame[:3] @ np.r_[AXIS_LENGTH * joint.axis, 1]
        if joint.slides:
            motion[:3, 3] = position * joint.axis
        else:
            cross = np.cross(np.eye(3), joint.axis)  # Rodrigues' formula
            motion[:3, :3] += np.sin(position) * cross + (1 - np.cos(position)) * cross @ cross
        frame = frame @ motion
    yield (frame @ chain.flange)[:3, 3]
