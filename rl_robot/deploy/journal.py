"""An MCAP file that can be read at every moment while it grows (https://mcap.dev/spec).

MCAP libraries write the footer last, and readers refuse a file without one. So each batch is
written here over the old footer, together with a new one. The file has no index.
"""

import os
import struct
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

Entry = tuple[str, str, int, bytes]  # topic, type, arrival (ns) and the serialised message

PERIOD = 0.05  # s between batches, which is the most that a kill loses
MAGIC = b"\x89MCAP0\r\n"
HEADER, FOOTER, SCHEMA, CHANNEL, MESSAGE, DATA_END = 1, 2, 3, 4, 5, 15
RECORD_HEAD = struct.Struct("<BQ")  # operation and length
MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence number and two times


class Journal:
    """Writes on its own thread, so no tick waits for a disk. Memory holds only the unwritten."""

    def __init__(self, path: Path, define: Callable[[str], str]) -> None:
        """`define` gives a type's message definition."""
        self._path, self._define, self._unwritten = path, define, deque[Entry]()
        self._channels: dict[tuple[str, str], int] = {}  # by topic and type
        self._file: BinaryIO | None = None  # stays open, in case its name is taken away
        self._end = self.size = self.written_size = 0  # of the file's records, and of messages
        self._is_closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, entry: Entry) -> None:
        self._unwritten.append(entry)
        self.size += len(entry[3])

    def close(self) -> None:
        self._is_closing.set()
        self._thread.join()

    def entries(self) -> Iterator[Entry]:
        """All that were added. Call it once closed."""
        channels, place = list(self._channels), len(MAGIC)
        while self._file and place < self._end:
            self._file.seek(place)
            operation, size = RECORD_HEAD.unpack(self._file.read(RECORD_HEAD.size))
            place += RECORD_HEAD.size + size
            if operation == MESSAGE:
                content = self._file.read(size)
                channel, _, arrival, _ = MESSAGE_HEAD.unpack_from(content)
                topic, kind = channels[channel - 1]
                yield topic, kind, arrival, content[MESSAGE_HEAD.size :]
        yield from self._unwritten

    def _run(self) -> None:
        """A full disk ends it. The rest is then kept in memory, and saving it reports that."""
        batch = MAGIC + _record(HEADER, _text("ros2") + _text("rl_robot"))
        trailer = _record(DATA_END, bytes(4)) + _record(FOOTER, bytes(20)) + MAGIC
        with suppress(OSError):
            self._path.parent.mkdir()
            self._file = file = self._path.open("x+b")
            weakref.finalize(self, file.close)
            while True:
                is_last, new = self._is_closing.is_set(), self._unwritten.copy()
                batch += b"".join(map(self._encode, new))
                if os.pwrite(file.fileno(), batch + trailer, self._end) < len(batch + trailer):
                    file.truncate(self._end + len(trailer))
                    os.pwrite(file.fileno(), trailer, self._end)
                    return
                batch, self._end = b"", self._end + len(batch)
                self.written_size += sum(len(self._unwritten.popleft()[3]) for _ in new)
                if is_last:
                    return
                self._is_closing.wait(PERIOD)

    def _encode(self, entry: Entry) -> bytes:
        topic, kind, arrival, data = entry
        records = b""
        if (topic, kind) not in self._channels:
            self._channels[topic, kind] = len(self._channels) + 1
            number = struct.pack("<H", len(self._channels))
            schema = number + _text(kind) + _text("ros2msg") + _text(self._define(kind))
            channel = number + number + _text(topic) + _text("cdr") + bytes(4)
            records = _record(SCHEMA, schema) + _record(CHANNEL, channel)
        head = MESSAGE_HEAD.pack(self._channels[topic, kind], 0, arrival, arrival)
        return records + _record(MESSAGE, head + data)


def _record(operation: int, content: bytes) -> bytes:
    return RECORD_HEAD.pack(operation, len(content)) + content


def _text(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<I", len(data)) + data
