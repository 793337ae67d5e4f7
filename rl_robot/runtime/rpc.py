"""Requests and answers between processes. An answer bears its request's number, or its error."""

import pkgutil
import traceback
from collections.abc import Callable

from rl_robot import __version__
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.packing import Header, Message, pack, unpack
from rl_robot.core.state_messages import decode_state, encode_state

Handler = Callable[[Message], Message]

GREETING = 0  # the number of a worker's first answer, which says that it is ready
_USERS_ERRORS = {kind.__name__: kind for kind in (InputError, LearningError, OSError)}


class WorkerError(RuntimeError):
    """An unforeseen error in another process. The message is its traceback."""


def answer(handler: Handler, request: Message) -> Message:
    try:
        reply = handler(request)
    except Exception as error:
        reply = Message({"error": _described(error)}, {})
    return reply.plus(number=request.header["number"])


def checked(reply: Message) -> Message:
    """Raises here what the other process raised."""
    if error := reply.header.get("error"):
        raise _USERS_ERRORS.get(error["kind"], WorkerError)(*error["arguments"])
    return reply


def check_version(version: str) -> None:
    if version != __version__:
        raise InputError(
            f"A worker has rl_robot {__version__}, and the run has {version}. Install the same."
        )


def location_of(function: Callable[..., object]) -> str:
    """By which another process finds a module's function."""
    return f"{function.__module__}:{function.__name__}"


def opening(make_handler: Callable[..., Handler], **arguments: object) -> Message:
    """A worker's first request. The arguments may hold whatever a state does."""
    location = location_of(make_handler)
    return encode_state(arguments).plus(location=location, version=__version__, number=GREETING)


class Server:
    """A worker's side, from bytes to bytes."""

    def __init__(self) -> None:
        self._handler: Handler = self._open

    def serve(self, request: bytes) -> bytes:
        return pack(*answer(self._handler, Message(*unpack(request))))

    def _open(self, request: Message) -> Message:
        check_version(request.header["version"])
        make_handler = pkgutil.resolve_name(request.header["location"])
        self._handler = make_handler(**decode_state(request))
        return Message({}, {})


def _described(error: Exception) -> Header:
    if isinstance(error, OSError) and error.errno:  # which also selects the subclass
        path = error.filename and str(error.filename)
        return {"kind": "OSError", "arguments": [error.errno, error.strerror, path]}
    for name, kind in _USERS_ERRORS.items():
        if isinstance(error, kind):
            return {"kind": name, "arguments": [str(error)]}
    return {"kind": "", "arguments": ["".join(traceback.format_exception(error))]}
