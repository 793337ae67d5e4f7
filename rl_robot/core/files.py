"""Bounded reads and atomic writes."""

import os
from pathlib import Path

from rl_robot.core.errors import InputError

MEBIBYTE = 1 << 20


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a user's file, refusing one of more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if len(data) > limit:
        raise InputError(f"{path}: over the limit of {limit / MEBIBYTE:g} MiB. Check the path.")
    return data


def check_new_file(path: Path, option: str) -> None:
    """A command never replaces a file of the user's."""
    if path.exists() or not path.parent.is_dir():
        raise InputError(f"{option}: {path} must be a new file, in a folder that exists.")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path`, so that a crash leaves either the old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
