"""Each attempt as a rosbag2 MCAP bag."""

import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, sync

MAX_SIZE = 256 * MEBIBYTE  # of the messages in one log
_TYPES = get_typestore(Stores.ROS2_JAZZY)


def decode(data: bytes, kind: str) -> Any:
    """A serialised message's fields, several times sooner than rclpy gives them."""
    # Not `deserialize_cdr`, which refuses the spare bytes that some middleware leaves at the end.
    definition = _TYPES.get_msgdef(kind)
    read = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
    return read(memoryview(data)[4:], 0, definition.cls, _TYPES)[0]


def type_name(kind: type) -> str:
    """Of a message class, as in sensor_msgs/msg/JointState."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class AttemptLog:
    """Keeps serialised messages in memory while the arm moves, so no tick waits for a disk."""

    def __init__(self, folder: Path, key: str = "log_dir") -> None:
        """`key` is the parameter that named the folder."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"{key}: {folder}: {error.strerror}. Choose another.") from error
        self.folder, self.is_open, self._size = folder, False, 0
        self._messages: list[tuple[str, type, int, bytes]] = []

    @property
    def is_full(self) -> bool:
        return self._size > MAX_SIZE

    def open(self, routine: str) -> None:
        self.path = self.folder / f"{routine}-{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}"
        self._messages, self.is_open, self._size = [], True, 0

    def add(self, topic: str, kind: type, nanoseconds: int, data: bytes) -> None:
        if self.is_open and not self.is_full:
            self._messages.append((topic, kind, nanoseconds, data))
            self._size += len(data)

    def close(self) -> None:
        """Take no more messages. Those it has can be saved until the next `open`."""
        self.is_open = False

    def save(self, *, is_hidden: bool = False) -> Path:
        """The bag gets its name only once it is whole and on disk."""
        path = self.folder / f".{self.path.name}" if is_hidden else self.path
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.folder) as scratch:
            partial = Path(scratch, self.path.name)
            self._write(partial)
            for each in (*partial.iterdir(), partial):
                sync(each)
            partial.rename(path)
        sync(self.folder)
        return path

    def _write(self, path: Path) -> None:
        connections = {}
        with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
            for topic, kind, nanoseconds, data in self._messages:
                if topic not in connections:
                    connections[topic] = bag.add_connection(
                        topic, type_name(kind), typestore=_TYPES
                    )
                bag.write(connections[topic], nanoseconds, data)
