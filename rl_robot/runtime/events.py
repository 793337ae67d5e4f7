"""Curves for TensorBoard. Its own writer has a thread, which hangs on a full disk."""

import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from rl_robot.runtime.run_folder import EVENTS


class EventFile:
    def __init__(self, folder: Path) -> None:
        path = folder / f"{EVENTS}{time.time_ns()}"
        self._writer = RecordWriter(path.open("wb", buffering=0))
        self._writer.write(
            Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString()
        )

    def add(self, group: str, figures: dict[str, float], step: int) -> None:
        if figures:
            event = Event(wall_time=time.time(), step=step)
            for name, value in figures.items():
                event.summary.value.add(tag=f"{group}/{name}", simple_value=value)
            self._writer.write(event.SerializeToString())

    def close(self) -> None:
        self._writer.close()
