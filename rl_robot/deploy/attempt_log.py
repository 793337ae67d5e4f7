"""Each attempt as a rosbag2 MCAP bag."""

import functools
import os
import shutil
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, sync
from rl_robot.deploy.journal import Journal

MAX_SIZE = 4096 * MEBIBYTE  # of the messages in one log: over an hour at a driver's 1 kHz
MAX_UNWRITTEN = 256 * MEBIBYTE  # of those in memory, while the disk is full
ROOM = 16 * MEBIBYTE  # that must be free at a start: several attempts at a driver's 1 kHz
NAME_TIME = "%Y%m%d-%H%M%S-%f"  # local, after the routine's name
CALIBRATION_FILE = "ball_sensor.yaml"  # in the bag of a calibration that fitted
_TYPES = get_typestore(Stores.ROS2_JAZZY)


def decode(data: bytes, kind: str) -> Any:
    """A serialised message's fields, several times sooner than rclpy gives them."""
    # Not `deserialize_cdr`, which refuses the spare bytes that some middleware leaves at the end.
    definition = _TYPES.get_msgdef(kind)
    read = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
    return read(memoryview(data)[4:], 0, definition.cls, _TYPES)[0]


@functools.cache
def type_name(kind: type) -> str:
    """Of a message class, as in sensor_msgs/msg/JointState."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def bag_file(bag: Path) -> Path:
    """In the folder of one of our bags. If its node was killed, the folder holds nothing else."""
    return bag / f"{bag.name.lstrip('.')}.mcap"


def parse_name(bag: Path) -> tuple[str, datetime | None]:
    """The routine and its start, unless the bag is another's or has been renamed."""
    routine, _, time = bag.name.removesuffix(".mcap").partition("-")
    try:
        return routine, datetime.strptime(time, NAME_TIME)
    except ValueError:
        return "", None


@functools.cache
def _definition(kind: str) -> str:
    return _TYPES.generate_msgdef(kind, ros_version=2)[0]


class AttemptLog:
    """A journal is on disk from the start. Saving replaces it by a bag with an index."""

    def __init__(self, folder: Path, key: str = "log_dir", *, is_hidden: bool = False) -> None:
        """`key` is the parameter that named the folder. A hidden bag's name begins with a dot."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"{key}: {folder}: {error.strerror}. Choose another.") from error
        self.folder, self.is_open, self._prefix = folder, False, "." * is_hidden

    @property
    def is_full(self) -> bool:
        size = self._journal.size
        return size > MAX_SIZE or size - self._journal.written_size > MAX_UNWRITTEN

    def check_room(self) -> None:
        """Raises OSError. Taking the room, unlike asking for it, also finds quotas."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self.folder) as file:
            os.posix_fallocate(file.fileno(), 0, ROOM)

    def open(self, routine: str) -> None:
        self._name = f"{routine}-{datetime.now().astimezone():{NAME_TIME}}"
        self.bag = self.folder / f"{self._prefix}{self._name}"
        self._journal, self.is_open = Journal(bag_file(self.bag), _definition), True

    def add(self, topic: str, kind: type | str, nanoseconds: int, data: bytes) -> None:
        """`kind` is the message's class, or its type's name."""
        if self.is_open and not self.is_full:
            name = kind if isinstance(kind, str) else type_name(kind)
            self._journal.add((topic, name, nanoseconds, data))

    def close(self) -> None:
        """Take no more messages. Those it has can be saved until the next `open`."""
        self.is_open = False
        self._journal.close()

    def save(self, *, is_hidden: bool = False) -> Path:
        """Raises OSError. Whenever it is cut short, the folder holds a bag that can be read."""
        self.close()
        self.bag.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.folder) as scratch:
            partial = Path(scratch, self._name)
            self._write(partial)
            for file in (bag_file(partial), partial / "metadata.yaml"):
                sync(file)
                file.replace(self.bag / file.name)
        sync(self.bag)
        self.bag = self.bag.rename(self.folder / f"{'.' * is_hidden}{self._name}")
        sync(self.folder)
        return self.bag

    def discard(self) -> None:
        self.close()
        shutil.rmtree(self.bag, ignore_errors=True)

    def _write(self, path: Path) -> None:
        connections = {}
        with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
            for topic, kind, nanoseconds, data in self._journal.entries():
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, kind, typestore=_TYPES)
                bag.write(connections[topic], nanoseconds, data)
