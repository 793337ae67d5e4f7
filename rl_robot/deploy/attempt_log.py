"""Each attempt as a rosbag2 MCAP bag."""

import functools
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from rl_robot.core.errors import InputError

_TYPES = get_typestore(Stores.ROS2_JAZZY)


def decode(data: bytes, kind: type) -> Any:
    """A serialised message's fields, several times sooner than rclpy gives them."""
    # Not `deserialize_cdr`, which refuses the spare bytes that some middleware leaves at the end.
    definition = _TYPES.get_msgdef(_type_name(kind))
    read = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
    return read(memoryview(data)[4:], 0, definition.cls, _TYPES)[0]


@functools.cache
def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class AttemptLog:
    """Keeps serialised messages in memory while the arm moves, so no tick waits for a disk."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"log_dir: {folder}: {error.strerror}. Choose another.") from error
        self.folder, self.is_open = folder, False
        self._messages: list[tuple[str, type, int, bytes]] = []

    def open(self, routine: str) -> None:
        self.path = self.folder / f"{routine}-{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}"
        self._messages, self.is_open = [], True

    def add(self, topic: str, kind: type, nanoseconds: int, data: bytes) -> None:
        if self.is_open:
            self._messages.append((topic, kind, nanoseconds, data))

    def save(self) -> Path:
        self.is_open, connections = False, {}
        with Writer(self.path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
            for topic, kind, nanoseconds, data in self._messages:
                if topic not in connections:
                    connections[topic] = bag.add_connection(
                        topic, _type_name(kind), typestore=_TYPES
                    )
                bag.write(connections[topic], nanoseconds, data)
        return self.path
