"""Worker processes, here or on a Ray cluster, and when it pays to start them."""

import os
import pkgutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from rl_robot.core.packing import Message
from rl_robot.runtime.dispatch import Dispatcher, Work
from rl_robot.runtime.process_pool import IN_WORKER, ProcessPool
from rl_robot.runtime.ray_pool import RayPool
from rl_robot.runtime.rpc import Handler, opening
from rl_robot.runtime.settings import MAX_WORKERS, ScaleSettings

WORTH_A_WORKER = 2.0  # s of waiting work, which is twice what a worker takes to start
WORTH_ALL_WORKERS = 4.0  # s of finished work that could have been shared
WORTH_A_MESSAGE = 0.003  # s of work for each process, below which sharing costs more than it saves
TRIAL_TIME = 0.1  # s of work, from which the time of the rest is foreseen


class Workers(Dispatcher):
    """Each calls `make_handler(**arguments)` once. Until `start`, they start only when they pay."""

    def __init__(
        self, scale: ScaleSettings, make_handler: Callable[..., Handler], **arguments: object
    ) -> None:
        if IN_WORKER in os.environ:  # a run inside a worker keeps to that worker's core
            scale = ScaleSettings(workers=1)
        first, address = opening(make_handler, **arguments), scale.address
        self._processes = RayPool(first, address) if address else ProcessPool(first)
        super().__init__(self._processes, scale.patience)
        self.is_remote = bool(address)
        self.most = scale.workers or (MAX_WORKERS if address else len(os.sched_getaffinity(0)))
        self._is_started = self._is_warm = False
        self._item_time = self._shareable = 0.0  # s

    def start(self, count: int) -> None:
        """At once, and however little there is to do."""
        self._is_started = True
        self._processes.grow(min(count, self.most))

    def close(self) -> None:
        self._processes.close()

    def begin(self, work: Work) -> None:
        if work.do_here and not self._is_started:
            busy = int(work.count * self._item_time / WORTH_A_MESSAGE)  # processes
            useful = min(work.count - work.shares_here, busy - 1)
            if self._shareable > WORTH_ALL_WORKERS:
                self._grow(useful)
            is_private = self._item_time > 0 and useful <= 0
            work = replace(work, do_here=self._timed(work.do_here, useful), is_private=is_private)
        super().begin(work)

    def _timed(
        self, do_here: Callable[[range], Message], useful: int
    ) -> Callable[[range], Message]:
        total, items = 0.0, 0

        def timed(part: range) -> Message:
            nonlocal total, items
            started = time.thread_time()
            answer = do_here(part)
            if self._is_warm:  # the first part also loads kernels
                spent = time.thread_time() - started
                total, items = total + spent, items + len(part)
                self._item_time = total / items
                if useful > 0:  # one slow part says little, since it may have compiled others
                    self._shareable += min(spent, WORTH_ALL_WORKERS / 2)
                if total > TRIAL_TIME:
                    self._grow(int(self.waiting * self._item_time / WORTH_A_WORKER))
            self._is_warm = True
            return answer

        return timed

    def _grow(self, count: int) -> None:
        self._processes.grow(min(count, self.most - 1))  # this process is one of them

    def _greet(self, worker: str, greeting: Message) -> None:
        if "error" in greeting.header and not self._is_started:
            self.most = 1  # nobody asked for workers, and only the user's script may know the task
        else:
            super()._greet(worker, greeting)


def map_on_workers(
    location: str, payloads: list[bytes], scale: ScaleSettings
) -> Iterator[tuple[int, bytes]]:
    """Call "module:function" on each payload. Yields indices and results as they finish.

    A call whose worker is lost is made again, so it must be safe to repeat. An error in a call is
    raised here. That, or closing the iterator, kills the workers.
    """
    count = len(payloads)
    with closing(Workers(scale, _caller, function=location)) as workers:
        workers.start(count)
        workers.begin(Work(count, lambda part, _: _holding(payloads[part.start]), parts_each=count))
        for part, answer in workers.answers():
            yield part.start, answer.arrays["payload"].tobytes()


def _caller(function: str) -> Handler:
    call = pkgutil.resolve_name(function)
    return lambda request: _holding(call(request.arrays["payload"].tobytes()))


def _holding(payload: bytes) -> Message:
    return Message({}, {"payload": np.frombuffer(payload, np.uint8)})
