"""A trace as standard messages, for the bag alone. They are packed by hand, to spare the tick."""

import struct
from collections.abc import Iterator

from rl_robot.core.arrays import Array
from rl_robot.deploy.timeline import NANOSECONDS, Timeline
from rl_robot.deploy.trace import Belief, Trace

ODOMETRY, VALUES = "nav_msgs/msg/Odometry", "std_msgs/msg/Float32MultiArray"
ESTIMATE, PREDICTION = "tracker/estimate", "tracker/prediction"
OBSERVATION, ACTION = "observation", "action"
TOPICS = {"estimate": ESTIMATE, "prediction": PREDICTION}
LITTLE_ENDIAN = b"\0\1\0\0"
BALL_FRAME = b"ball"  # with the base's axes, so that the velocity is along those
# A 6 x 6 covariance, of which only the first three entries of the diagonal are set.
COVARIANCE = "d48xd48xd168x"
STATE = struct.Struct(f"<7d{COVARIANCE}3d24x{COVARIANCE}")


class TraceEncoder:
    def __init__(self, frame: str, timeline: Timeline) -> None:
        self._timeline, self._frames = timeline, b""
        for name in frame.encode(), BALL_FRAME:
            self._frames += bytes(-len(self._frames) % 4)
            self._frames += struct.pack("<I", len(name) + 1) + name + b"\0"
        self._frames += bytes(-len(self._frames) % 8)  # doubles lie on multiples of 8

    def drain(self, trace: Trace) -> Iterator[tuple[str, str, bytes]]:
        """The topic below the node's name, the type and the CDR bytes of all that is unlogged."""
        while trace.unlogged:
            item = trace.unlogged.popleft()
            if isinstance(item, Belief):
                yield TOPICS[item.name], ODOMETRY, self._odometry(item)
            else:
                yield OBSERVATION, VALUES, _values(item.observation)
                yield ACTION, VALUES, _values(item.action)

    def _odometry(self, belief: Belief) -> bytes:
        stamp = struct.pack("<iI", *divmod(self._timeline.nanoseconds(belief.time), NANOSECONDS))
        (p, v), unturned = belief.variances, (0.0, 0.0, 0.0, 1.0)
        state = STATE.pack(*belief.position, *unturned, p, p, p, *belief.velocity, v, v, v)
        return LITTLE_ENDIAN + stamp + self._frames + state


def _values(values: Array) -> bytes:
    """No dimensions and no offset, then the data."""
    return LITTLE_ENDIAN + struct.pack("<3I", 0, 0, len(values)) + values.astype("<f4").tobytes()
