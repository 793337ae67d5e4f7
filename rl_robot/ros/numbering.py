"""Makes up for lost messages. One side asks until it has its answer, and the other acts once."""

import time
from collections.abc import Callable

from rl_robot.core.packing import Message
from rl_robot.runtime.rpc import Handler, answer

Send = Callable[[Message], None]

FIRST_WAIT = 5.0  # s. It doubles, since the request may only be a long one.


class OpenRequest:
    def __init__(self, send: Send, request: Message) -> None:
        self._send, self._request, self.number = send, request, request.header["number"]
        self._wait = FIRST_WAIT
        self._transmit()

    def repeat_if_overdue(self) -> None:
        if time.monotonic() > self._sent_at + self._wait:
            self._wait *= 2
            self._transmit()

    def _transmit(self) -> None:
        self._send(self._request)
        self._sent_at = time.monotonic()


class Answerer:
    """A doubled request gets the same answer again, and a stale one gets none."""

    def __init__(self, handler: Handler, send: Send) -> None:
        self._handler, self._send = handler, send
        self._last = Message({"number": 0}, {})

    def take(self, request: Message) -> None:
        if request.header["number"] > self._last.header["number"]:
            self._last = answer(self._handler, request)
        if request.header["number"] == self._last.header["number"]:
            self._send(self._last)
