"""Workers as processes on this machine. Run as a module, this is one of them."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from rl_robot.core.packing import Message, pack, unpack
from rl_robot.runtime.dispatch import Event
from rl_robot.runtime.rpc import Server

IN_WORKER = "RL_ROBOT_WORKER"  # set in a worker, which then starts none of its own
WORKER_ENVIRONMENT = {IN_WORKER: "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
STANDARD_ERROR = 2


class _Worker(NamedTuple):
    process: subprocess.Popen[bytes]
    connection: Connection


class ProcessPool:
    """A worker that dies is replaced, unless it never got ready."""

    def __init__(self, opening: Message) -> None:
        self._opening = opening
        self._workers: dict[str, _Worker] = {}
        self._ready: set[str] = set()
        self._size = 0

    def grow(self, size: int) -> None:
        """Start workers until there are this many. It does not wait for them."""
        for _ in range(self._size, size):
            self._start()
        self._size = max(self._size, size)

    def send(self, worker: str, request: Message) -> None:
        with suppress(ConnectionError):  # `events` reports the loss
            self._workers[worker].connection.send_bytes(pack(*request))

    def events(self, timeout: float) -> list[Event]:
        readable = wait([worker.connection for worker in self._workers.values()], timeout)
        names = [name for name, worker in self._workers.items() if worker.connection in readable]
        return [Event(name, self._receive(name)) for name in names]

    def close(self) -> None:
        for name in list(self._workers):
            self._stop(name)

    def _receive(self, name: str) -> Message | None:
        try:
            answer = self._workers[name].connection.recv_bytes()
        except (EOFError, OSError):
            self._stop(name)
            if name in self._ready:
                self._start()
            return None
        self._ready.add(name)
        return Message(*unpack(answer))

    def _start(self) -> None:
        # Not `multiprocessing.Process`: a fork copies threads' locks, and a spawn runs the user's
        # script again.
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=STANDARD_ERROR,  # what a task prints must not spoil `--json`
                pass_fds=[theirs.fileno()],
                env=os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # so that Ctrl-C reaches only the parent
            )
        self._workers[str(process.pid)] = _Worker(process, ours)
        self.send(str(process.pid), self._opening)

    def _stop(self, name: str) -> None:
        process, connection = self._workers.pop(name)
        with process, connection:
            process.kill()


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)  # the parent never writes, and its end closes however it dies
    os._exit(1)


def _serve(connection: Connection) -> None:
    threading.Thread(target=_die_with_parent, args=[sys.stdin.fileno()], daemon=True).start()
    server = Server()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(server.serve(connection.recv_bytes()))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
