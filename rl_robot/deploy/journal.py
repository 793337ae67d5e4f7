"""An MCAP file that can be read at every moment while it grows (https://mcap.dev/spec).

MCAP libraries write the footer last, and readers refuse a file without one. So each batch is
written here over the old footer, together with a new one. The file has no index.
"""

import os
import struct
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

Entry = tuple[str, str, int, bytes]  # topic, type, arrival (ns) and the serialised message

PERIOD = 0.05  # s between batches, which is the most that a kill loses
MAGIC = b"\x89MCAP0\r\n"
HEADER, FOOTER, SCHEMA, CHANNEL, MESSAGE, DATA_END = 1, 2, 3, 4, 5, 15


class Journal:
    """Writes what others append to `entries`, on its own thread, so no tick waits for a disk."""

    def __init__(self, path: Path, entries: Sequence[Entry], define: Callable[[str], str]) -> None:
        """`define` gives a type's message definition."""
        self._path, self._entries, self._define = path, entries, define
        self._channels: dict[str, int] = {}
        self._is_closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closing.set()
        self._thread.join()

    def _run(self) -> None:
        """A full disk ends it. The entries are still in memory, and saving them reports that."""
        batch, end, written = MAGIC + _record(HEADER, _text("ros2") + _text("rl_robot")), 0, 0
        trailer = _record(DATA_END, bytes(4)) + _record(FOOTER, bytes(20)) + MAGIC
        with suppress(OSError):
            self._path.parent.mkdir()
            with self._path.open("xb", buffering=0) as file:
                while True:
                    is_last, new = self._is_closing.is_set(), self._entries[written:]
                    batch += b"".join(map(self._encode, new))
                    if os.pwrite(file.fileno(), batch + trailer, end) < len(batch + trailer):
                        file.truncate(end + len(trailer))
                        os.pwrite(file.fileno(), trailer, end)
                        return
                    batch, end, written = b"", end + len(batch), written + len(new)
                    if is_last:
                        return
                    self._is_closing.wait(PERIOD)

    def _encode(self, entry: Entry) -> bytes:
        topic, kind, arrival, data = entry
        records = b""
        if topic not in self._channels:
            self._channels[topic] = len(self._channels) + 1
            number = struct.pack("<H", self._channels[topic])
            schema = number + _text(kind) + _text("ros2msg") + _text(self._define(kind))
            channel = number + number + _text(topic) + _text("cdr") + bytes(4)
            records = _record(SCHEMA, schema) + _record(CHANNEL, channel)
        head = struct.pack("<HIQQ", self._channels[topic], 0, arrival, arrival)
        return records + _record(MESSAGE, head + data)


def _record(operation: int, content: bytes) -> bytes:
    return struct.pack("<BQ", operation, len(content)) + content


def _text(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<I", len(data)) + data
