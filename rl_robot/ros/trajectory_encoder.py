"""JointTrajectory messages as CDR bytes. rclpy would take a third of a tick to build one."""

import struct
import sys

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.timeline import NANOSECONDS

ENCAPSULATION = bytes([0, sys.byteorder == "little", 0, 0])


class TrajectoryEncoder:
    """For evenly spaced points with positions, velocities and accelerations."""

    def __init__(self, names: list[str], period: int) -> None:
        """`period` is in nanoseconds."""
        joints, self._names = len(names), _text("") + struct.pack("=I", len(names))  # no frame
        self._names += b"".join(map(_text, names))
        # Each array follows its length, and doubles lie on multiples of 8 after the encapsulation.
        self._first_length = struct.pack("=I", joints) + bytes(len(self._names) % 8)
        array = [("values", float, joints), ("after", np.uint32, 2)]
        self._point = np.dtype([("arrays", array, 3), ("nanosec", np.uint32), ("next", np.uint32)])
        self._period = period

    def encode(self, stamp: int, waypoints: Array, lead: int = 0) -> bytes:
        """The first point is due `lead` after the stamp (ns). A stamp of zero means on arrival."""
        count, _, joints = waypoints.shape
        points = np.zeros(count, self._point)
        points["arrays"]["values"] = waypoints
        # After the accelerations come the efforts' length, which is zero, and the seconds.
        after = points["arrays"]["after"]
        after[:, :2, 0] = points["next"] = joints
        times = lead + self._period * np.arange(count)
        after[:, 2, 1], points["nanosec"] = np.divmod(times, NANOSECONDS)
        header = ENCAPSULATION + struct.pack("=iI", *divmod(stamp, NANOSECONDS)) + self._names
        return bytes(header + struct.pack("=I", count) + self._first_length + points.tobytes()[:-4])


def _text(text: str) -> bytes:
    """Its length, then its bytes and a zero, padded to a multiple of 4."""
    data = text.encode() + b"\0"
    return struct.pack("=I", len(data)) + data + bytes(-len(data) % 4)
