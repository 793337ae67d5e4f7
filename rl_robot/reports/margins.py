"""How far one setting may go from what training drew, on each side, before the policy fails."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from rl_robot.reports.task_report import Sweep

# Wald's sequential test tells these success rates apart, and errs on either once in twenty.
GOOD_RATE, POOR_RATE, ODDS = 0.95, 0.6, 19
MOST_DOUBLINGS = 8
HALVINGS = 2  # of the gap between the last value that holds and the first that fails
DIGITS = 10  # decimals, beyond which values differ only by rounding


class Point(NamedTuple):
    value: float
    successes: int
    episodes: int

    @property
    def evidence(self) -> float:
        """The log of the odds of the good rate against the poor one. They are even at 81%."""
        gain, loss = math.log(GOOD_RATE / POOR_RATE), math.log((1 - POOR_RATE) / (1 - GOOD_RATE))
        return gain * self.successes - loss * (self.episodes - self.successes)

    @property
    def holds(self) -> bool:
        return self.evidence > 0


class Side(NamedTuple):
    holds_to: float
    ending: Literal["fails", "range ends", "not tried further"]
    fails_at: float | None = None


class Margin(NamedTuple):
    points: list[Point]  # ascending
    sides: list[Side]  # the low and the high one; none if it fails in the middle

    def covers(self, low: float, high: float) -> bool:
        low, high = round(low, DIGITS), round(high, DIGITS)
        return bool(self.sides) and all(
            each.holds for each in self.points if low <= each.value <= high
        )


def point_of(value: float, outcomes: Iterable[bool]) -> Point:
    """Takes outcomes only until it is clear whether the policy holds."""
    point = Point(value, 0, 0)
    for is_success in outcomes:
        point = Point(value, point.successes + is_success, point.episodes + 1)
        if abs(point.evidence) >= math.log(ODDS):
            break
    return point


def find_margin(
    sweep: Sweep, test: Callable[[float], Point], is_possible: Callable[[float], bool]
) -> Margin:
    points: dict[float, Point] = {}
    middle = round(sum(sweep.trained) / 2, DIGITS)

    def holds(value: float) -> bool:
        if value not in points:
            points[value] = test(value)
        return points[value].holds

    def side(direction: int) -> Side:
        good = middle
        for wanted, digits in _outwards(sweep, direction):
            value = wanted if is_possible(wanted) else _narrow(good, wanted, digits, is_possible)[0]
            if not holds(value):
                good, bad = _narrow(good, value, digits, holds, HALVINGS)
                return Side(good, "fails", bad)
            if value != wanted:
                return Side(value, "range ends")
            good = value
        return Side(good, "not tried further")

    sides = [side(-1), side(1)] if is_possible(middle) and holds(middle) else []
    return Margin(sorted(points.values()), sides)


def _outwards(sweep: Sweep, direction: int) -> Iterator[tuple[float, int]]:
    """Values from the trained range's edge on, each with the decimals worth telling apart."""
    edge = sweep.trained[direction > 0]
    offsets = {round(direction * (value - edge), DIGITS) for value in sweep.values}
    step = min(map(abs, offsets - {0}), default=abs(edge) / 10 or 1)
    distances = sorted(each for each in offsets if each > 0) or [step]
    distances += [distances[-1] * 2**power for power in range(1, MOST_DOUBLINGS + 1)]
    digits = -math.floor(math.log10(step / 4))
    for distance in 0, *distances:
        yield round(edge + direction * distance, DIGITS), digits


def _narrow(
    good: float, bad: float, digits: int, is_good: Callable[[float], bool], most: float = math.inf
) -> tuple[float, float]:
    """Bisect among numbers with so many decimals."""
    while most > 0:
        between = round((good + bad) / 2, digits) + 0.0  # which leaves no negative zero
        if not min(good, bad) < between < max(good, bad):
            break
        good, bad = (between, bad) if is_good(between) else (good, between)
        most -= 1
    return good, bad
