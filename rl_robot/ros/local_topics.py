"""Latched topics between one user's processes on one machine, outside the middleware.

ROS's discovery range cannot give that: a host that names this one as a static peer gets through.
"""

import os
import socket
import struct
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue

from rl_robot.ros.local_sockets import hold_locally, local_address

KIND = "publisher"
FLUSH_TIME = 1.0  # s
CONNECT_PERIOD = 0.05  # s
CREDENTIALS = struct.Struct("iII")  # process, user and group


class LocalTopics:
    """Each topic has one sender. Threads do the sending, so that no node waits for another."""

    def __init__(self) -> None:
        self._senders: dict[str, _Sender] = {}
        self._awaited: dict[str, Callable[[bytes], None]] = {}
        self._connected: dict[Connection, tuple[str, Callable[[bytes], None]]] = {}

    def sender(self, name: str, depth: int) -> Callable[[bytes], None]:
        self._senders[name] = _Sender(name, depth)
        return self._senders[name].send

    def listen(self, name: str, depth: int, keep: Callable[[bytes], None]) -> None:
        self._awaited[name] = keep

    def count_senders(self, name: str) -> int:
        self.deliver(0.0)  # which finds those that have gone
        return sum(name == each for each, _ in self._connected.values())

    def deliver(self, timeout: float) -> None:
        for name in list(self._awaited):
            self._connect(name)
        ready = wait(self._connected, min(timeout, CONNECT_PERIOD) if self._awaited else timeout)
        for connection in [each for each in self._connected if each in ready]:
            try:
                self._connected[connection][1](connection.recv_bytes())
            except (EOFError, OSError):
                del self._connected[connection]
                connection.close()

    def flush(self, name: str) -> None:
        self._senders[name].flush()

    def _connect(self, name: str) -> None:
        with socket.socket(socket.AF_UNIX) as peer, suppress(ConnectionError):
            peer.connect(local_address(f"{KIND}:{name}"))
            if _is_same_user(peer):
                self._connected[Connection(peer.detach())] = name, self._awaited.pop(name)


class _Sender:
    def __init__(self, name: str, depth: int) -> None:
        self._server = hold_locally(name, KIND)
        self._server.listen()
        self._kept: deque[bytes] = deque(maxlen=depth)
        self._outboxes: set[SimpleQueue[bytes | threading.Event]] = set()
        self._lock = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def send(self, data: bytes) -> None:
        with self._lock:
            self._kept.append(data)
            for outbox in self._outboxes:
                outbox.put(data)

    def flush(self) -> None:
        with self._lock:
            outboxes = list(self._outboxes)
        for outbox in outboxes:
            outbox.put(is_sent := threading.Event())
            is_sent.wait(FLUSH_TIME)

    def _accept(self) -> None:
        while True:
            peer, _ = self._server.accept()
            if _is_same_user(peer):
                threading.Thread(target=self._serve, args=[peer], daemon=True).start()
            else:
                peer.close()

    def _serve(self, peer: socket.socket) -> None:
        outbox: SimpleQueue[bytes | threading.Event] = SimpleQueue()
        with self._lock:
            for data in self._kept:
                outbox.put(data)
            self._outboxes.add(outbox)
        with Connection(peer.detach()) as connection, suppress(ConnectionError):
            while True:
                item = outbox.get()
                item.set() if isinstance(item, threading.Event) else connection.send_bytes(item)
        with self._lock:
            self._outboxes.remove(outbox)


def _is_same_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
    return bool(CREDENTIALS.unpack(credentials)[1] == os.geteuid())
