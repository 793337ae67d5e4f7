"""The versioned files that hold a header and arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes, write_atomically
from rl_robot.core.packing import Message, pack, unpack

Value = TypeVar("Value")


@dataclass(frozen=True)
class FileFormat:
    name: str
    version: int
    size_limit: int  # bytes
    advice: str  # for a file that cannot be used

    def write(self, path: Path, content: Message) -> None:
        about = {"format": f"rl_robot.{self.name}", "version": self.version}
        write_atomically(path, pack(about | content.header, content.arrays))

    def read(self, path: Path, decode: Callable[[Message], Value]) -> Value:
        """What `decode` raises for bad content becomes an InputError that names the file."""
        data = read_bytes(path, self.size_limit)
        try:
            header, arrays = unpack(data)
            if header.get("format") != f"rl_robot.{self.name}":
                raise ValueError("it is of another kind")
            if header["version"] <= self.version:
                return decode(Message(header, arrays))
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(
                f"{path}: not a usable {self.name}: {reason}. {self.advice}"
            ) from error
        raise InputError(f"{path}: a newer rl_robot wrote this {self.name}. Upgrade rl_robot.")


# Version 1 of these two names no task, which means the default one.
POLICY = FileFormat("policy", 2, 64 * MEBIBYTE, "Give a run folder or its policy.safetensors.")
DEMONSTRATION = FileFormat(
    "demonstration", 2, 256 * MEBIBYTE, "Make one with `rl-robot demos import`."
)
CHECKPOINT = FileFormat(
    "checkpoint", 2, 65536 * MEBIBYTE, "Delete its folder to train from the start."
)
