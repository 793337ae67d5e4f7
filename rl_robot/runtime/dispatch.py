"""Splits work into parts, hands them out, and hands out again what a lost worker had not finished.

Local processes, Ray and ROS differ only in their `Pool`.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rl_robot.core.errors import LearningError
from rl_robot.core.packing import Message
from rl_robot.runtime.rpc import GREETING, checked

POLL_TIME = 0.2  # s
SPARE_TRIES = 2  # of a part, beyond one on each worker, since a whole machine may be gone


class Event(NamedTuple):
    worker: str
    answer: Message | None  # None: the worker is lost


class Pool(Protocol):
    """Workers that come and go. Each has at most one request at a time."""

    def send(self, worker: str, request: Message) -> None: ...

    def events(self, timeout: float) -> list[Event]:
        """What has happened since the last call. It may wait this many seconds for something."""


@dataclass(frozen=True)
class Work:
    count: int  # of items
    request: Callable[[range, bool], Message]  # for a part; True if its worker is out of step
    parts_each: int = 1  # more parts even out unequal workers, and cost more messages
    concerns_all: bool = False  # whether a worker with no part must still get an empty one
    do_here: Callable[[range], Message] | None = None  # lets this process take a share
    comes_late: bool = False  # this process is busy for now, and takes only what is left over
    most_here: int | None = None  # items at a time, since nothing is handed out meanwhile
    is_private: bool = False  # it is too small to share, so this process does all

    @property
    def shares_here(self) -> int:
        return int(self.do_here is not None and not self.comes_late)


class Dispatcher:
    """Has no thread: workers get their first parts in `begin`, and the others in `answers`."""

    def __init__(self, pool: Pool, patience: float) -> None:
        self._pool, self._patience = pool, patience
        self._idle: list[str] = []
        self._busy: dict[str, tuple[int, range]] = {}  # the number and part of each request
        self._waiting: deque[range] = deque()
        self._finished: deque[tuple[range, Message]] = deque()
        self._losses: Counter[int] = Counter()  # by the first item of a part
        self._number, self._most_workers = GREETING, 0

    def count_workers(self, timeout: float = 0.0) -> int:
        """Those that are ready, after a look at what has happened."""
        for event in self._pool.events(timeout):
            self._note(*event)
        return self._workers

    def begin(self, work: Work) -> None:
        self._most_workers = self.count_workers()
        self._work, self._waiting = work, deque([range(work.count)] if work.count else [])
        self._losses.clear()
        self._hand_out()
        while work.concerns_all and self._idle and not work.is_private:
            self._send(self._idle.pop(), range(0))

    def answers(self) -> Iterator[tuple[range, Message]]:
        """Each part once, as it is finished. Raises any error that a worker raised."""
        deserted_at = None
        while self._waiting or self._busy or self._finished:
            if self._waiting and self._work.do_here:
                part = self._take(takers=1, most=self._work.most_here)
                self._finished.append((part, self._work.do_here(part)))
            if self.count_workers(0.0 if self._finished else POLL_TIME) or self._finished:
                deserted_at = None
            elif (
                time.monotonic() > (deserted_at := deserted_at or time.monotonic()) + self._patience
            ):
                raise LearningError(
                    f"There has been no actor or worker for {self._patience:g} s. "
                    "Start one, or raise scale.patience."
                )
            self._hand_out()
            while self._finished:
                yield self._finished.popleft()

    def answers_in_order(self) -> list[Message]:
        return [answer for _, answer in sorted(self.answers(), key=lambda each: each[0].start)]

    @property
    def waiting(self) -> int:
        """Items that nobody has taken yet."""
        return sum(map(len, self._waiting))

    @property
    def _workers(self) -> int:
        return len(self._idle) + len(self._busy)

    def _hand_out(self) -> None:
        while self._waiting and self._idle and not self._work.is_private:
            part = self._take(takers=len(self._idle) + self._work.shares_here)
            self._send(self._idle.pop(), part)

    def _take(self, takers: int, most: int | None = None) -> range:
        """An even share of what waits."""
        parts = max(self._workers + self._work.shares_here, 1) * self._work.parts_each
        size = math.ceil(min(self.waiting / takers, self._work.count / parts))
        items, size = self._waiting.popleft(), min(size, most or size)
        if items[size:]:
            self._waiting.appendleft(items[size:])
        return items[:size]

    def _send(self, worker: str, part: range, *, is_out_of_step: bool = False) -> None:
        self._number += 1
        self._busy[worker] = self._number, part
        self._pool.send(worker, self._work.request(part, is_out_of_step).plus(number=self._number))

    def _note(self, worker: str, answer: Message | None) -> None:
        """An answer with any number but the awaited one is doubled or stale, and is dropped."""
        if answer is None:
            self._lose(worker)
        elif worker in self._busy and answer.header["number"] == self._busy[worker][0]:
            _, part = self._busy.pop(worker)
            if checked(answer).header.get("is_out_of_step"):
                self._send(worker, part, is_out_of_step=True)
            else:
                self._idle.append(worker)
                self._finished.append((part, answer))
        elif answer.header["number"] == GREETING and worker not in (*self._idle, *self._busy):
            self._greet(worker, answer)

    def _greet(self, worker: str, greeting: Message) -> None:
        checked(greeting)
        self._idle.append(worker)

    def _lose(self, worker: str) -> None:
        if worker in self._idle:
            self._idle.remove(worker)
        elif worker in self._busy and (part := self._busy.pop(worker)[1]):
            self._waiting.appendleft(part)
            self._losses[part.start] += 1
            if self._losses[part.start] > self._most_workers + SPARE_TRIES:
                raise LearningError(
                    f"{self._losses[part.start]} workers in a row died on the same piece of work. "
                    "It may crash the simulator, or need more memory than they have."
                )
