"""The workers that `ScaleSettings` asks for, and any function spread over them."""

import os
import pkgutil
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from rl_robot.core.packing import Message
from rl_robot.runtime.dispatch import Dispatcher, Work
from rl_robot.runtime.process_pool import IN_WORKER, ProcessPool
from rl_robot.runtime.ray_pool import RayPool
from rl_robot.runtime.rpc import Handler, location_of, opening
from rl_robot.runtime.settings import MAX_WORKERS, ScaleSettings


def usable(scale: ScaleSettings) -> ScaleSettings:
    """A run inside a worker keeps to that worker's core."""
    return ScaleSettings(workers=1) if IN_WORKER in os.environ else scale


def most_workers(scale: ScaleSettings) -> int:
    return scale.workers or (MAX_WORKERS if scale.address else len(os.sched_getaffinity(0)))


def open_pool(scale: ScaleSettings, first_request: Message) -> ProcessPool | RayPool:
    return RayPool(first_request, scale.address) if scale.address else ProcessPool(first_request)


def map_on_workers(
    location: str, payloads: list[bytes], scale: ScaleSettings
) -> Iterator[tuple[int, bytes]]:
    """Call "module:function" on each payload. Yields indices and results as they finish.

    A call whose worker is lost is made again, so it must be safe to repeat. An error in a call is
    raised here. That, or closing the iterator, kills the workers.
    """

    def request(part: range, _: bool) -> Message:
        return _holding(payloads[part.start])

    scale = usable(scale)
    with closing(open_pool(scale, opening(location_of(_caller), function=location))) as pool:
        pool.grow(min(most_workers(scale), len(payloads)))
        dispatcher = Dispatcher(pool, scale.patience)
        dispatcher.begin(Work(len(payloads), request, parts_each=len(payloads)))
        for part, answer in dispatcher.answers():
            yield part.start, answer.arrays["payload"].tobytes()


def _caller(function: str) -> Handler:
    call = pkgutil.resolve_name(function)
    return lambda request: _holding(call(request.arrays["payload"].tobytes()))


def _holding(payload: bytes) -> Message:
    return Message({}, {"payload": np.frombuffer(payload, np.uint8)})
