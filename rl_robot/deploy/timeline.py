"""A node's time, which stays continuous when its clock is set."""

from collections.abc import Callable
from typing import Any

from rl_robot.deploy.fault import Fault

Clock = Callable[[], int]  # ns

NANOSECONDS = 1_000_000_000  # in a second
SMALLEST_JUMP = 1_000_000  # ns


class Timeline:
    """Seconds since the node started. A float could not hold nanoseconds since 1970.

    A `steady` clock shows jumps either way. Without one, as on simulated time, only those back.
    """

    def __init__(self, clock: Clock, steady: Clock | None = None) -> None:
        self._clock, self._steady = clock, steady
        self.epoch = self._latest = clock()
        # The largest of a few, since a thread can be held up between two readings.
        self._offset = max(clock() - steady() for _ in range(5)) if steady else 0
        self._jump = 0

    def now(self) -> float:
        steady = self._steady
        before, time = steady() if steady else 0, self._clock()
        expected = time
        if steady:
            expected = min(max(time, before + self._offset), steady() + self._offset)
        self._latest = max(expected, self._latest)
        self._jump = time - self._latest if abs(time - self._latest) > SMALLEST_JUMP else 0
        return (self._latest - self.epoch) / NANOSECONDS

    def check(self) -> float:
        """`now`, but it raises `Fault` from a jump of the clock until `follow_jump` is called."""
        now = self.now()
        if self._jump:
            seconds = self._jump / NANOSECONDS
            raise Fault(f"Clocks disagree: this node's clock jumped by {seconds:+.3f} s.")
        return now

    def follow_jump(self) -> None:
        """From here on, stamps are those of the clock as it has been set."""
        self.epoch += self._jump
        self._latest += self._jump
        self._offset += self._jump
        self._jump = 0

    def seconds(self, stamp: Any) -> float:
        return float((stamp.sec * NANOSECONDS + stamp.nanosec - self.epoch) / NANOSECONDS)

    def nanoseconds(self, seconds: float) -> int:
        return self.epoch + round(seconds * NANOSECONDS)
