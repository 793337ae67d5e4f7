"""Workers on a Ray cluster, one to a core. Only bytes go to them and come back."""

import importlib.util
import itertools
import logging
import os
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack, redirect_stdout
from typing import Any

from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message, pack, unpack
from rl_robot.runtime.dispatch import Event
from rl_robot.runtime.process_pool import IN_WORKER
from rl_robot.runtime.rpc import Server

CONNECT_TIME = 5.0  # s
CENSUS_PERIOD = 2.0  # s between looks for cores that have joined


class _RayServer(Server):
    def __init__(self) -> None:
        super().__init__()
        os.environ[IN_WORKER] = "1"


class RayPool:
    """Ray ends the workers when this process ends. A lost one is replaced when a core is free."""

    def __init__(self, opening: Message, address: str) -> None:
        if not importlib.util.find_spec("ray"):
            raise InputError("scale.address needs Ray. Run: pip install ray")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        self._ray: Any = ray
        self._connection = ExitStack()
        if not ray.is_initialized():
            self._connect(address)
            # Ray prints the news of a lost node, which would spoil `--json`.
            self._connection.enter_context(redirect_stdout(sys.stderr))
            self._connection.callback(ray.shutdown)
        self._class = self._ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_RayServer)
        self._opening, self._serials = opening, itertools.count()
        self._workers: dict[str, Any] = {}
        self._calls: dict[Any, str] = {}  # whose answer each reference will be
        self._size, self._census_due = 0, 0.0

    def grow(self, size: int) -> None:
        """Use this many workers, as far as the cluster has cores. It does not wait for them."""
        if size > self._size:
            self._size, self._census_due = size, 0.0

    def send(self, worker: str, request: Message) -> None:
        self._calls[self._workers[worker].serve.remote(pack(*request))] = worker

    def events(self, timeout: float) -> list[Event]:
        if time.monotonic() > self._census_due:
            self._recruit()
        if not (calls := list(self._calls)):
            time.sleep(timeout)
            return []
        self._ray.wait(calls, timeout=timeout)
        done, _ = self._ray.wait(calls, num_returns=len(calls), timeout=0)
        return [self._receive(call) for call in done]

    def close(self) -> None:
        while self._workers:
            self._ray.kill(self._workers.popitem()[1])
        self._connection.close()

    def _connect(self, address: str) -> None:
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            if address != "auto":  # Ray itself would go on trying for minutes
                host, _, port = address.removeprefix("ray://").rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIME).close()
            self._ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, OverflowError, self._ray.exceptions.RayError) as error:
            raise InputError(
                f"scale.address: no Ray cluster answers at {address} ({error}). "
                "Start one with `ray start --head`, and join this machine to it."
            ) from error
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)  # Ray's handler would skip our clean-up

    def _recruit(self) -> None:
        self._census_due = time.monotonic() + CENSUS_PERIOD
        cores = int(self._ray.cluster_resources().get("CPU", 0))
        for _ in range(len(self._workers), min(self._size, cores)):
            name = str(next(self._serials))
            self._workers[name] = self._class.remote()
            self.send(name, self._opening)

    def _receive(self, call: Any) -> Event:
        worker = self._calls.pop(call)
        try:
            return Event(worker, Message(*unpack(self._ray.get(call))))
        except self._ray.exceptions.RayError:  # `Server` lets no error of the work get this far
            self._ray.kill(self._workers.pop(worker))
            return Event(worker, None)
