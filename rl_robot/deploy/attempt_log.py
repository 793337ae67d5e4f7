"""Each attempt as a rosbag2 MCAP bag."""

import tempfile
from datetime import datetime
from pathlib import Path

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from rl_robot.core.errors import InputError


class AttemptLog:
    """Keeps serialised messages in memory while the arm moves, so no tick waits for a disk."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"log_dir: {folder}: {error.strerror}. Choose another.") from error
        self.folder, self.is_open = folder, False
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._messages: list[tuple[str, str, int, bytes]] = []

    def open(self, routine: str) -> None:
        self.path = self.folder / f"{routine}-{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}"
        self._messages, self.is_open = [], True

    def add(self, topic: str, kind: type, nanoseconds: int, data: bytes) -> None:
        if self.is_open:
            name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
            self._messages.append((topic, name, nanoseconds, data))

    def save(self) -> Path:
        self.is_open, connections = False, {}
        with Writer(self.path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
            for topic, name, nanoseconds, data in self._messages:
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, name, typestore=self._types)
                bag.write(connections[topic], nanoseconds, data)
        return self.path
