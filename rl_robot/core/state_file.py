"""One part of a checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes, write_atomically
from rl_robot.core.packing import Message, pack, unpack

FORMAT, VERSION = "rl_robot.checkpoint", 1
SIZE_LIMIT = 65536 * MEBIBYTE

Value = TypeVar("Value")


def write_state(path: Path, state: Message) -> None:
    write_atomically(
        path, pack({"format": FORMAT, "version": VERSION} | state.header, state.arrays)
    )


def read_state(path: Path, decode: Callable[[Message], Value]) -> Value:
    data = read_bytes(path, SIZE_LIMIT)
    try:
        header, arrays = unpack(data)
        if header.get("format") != FORMAT:
            raise ValueError("it is of another kind")
        if header.get("version") == VERSION:
            return decode(Message(header, arrays))
    except ValueError as error:
        raise InputError(
            f"{path}: not a usable checkpoint: {error}. Delete its folder to train from the start."
        ) from error
    raise InputError(f"{path}: a newer rl_robot wrote this checkpoint. Upgrade rl_robot.")
