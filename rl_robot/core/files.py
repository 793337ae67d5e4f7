"""Bounded reads and atomic writes."""

import os
from pathlib import Path

from rl_robot.core.errors import InputError

MEBIBYTE = 1 << 20


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a user's file, refusing one of more than `limit` bytes."""
    try:
        size = path.stat().st_size or min(limit, 64 * MEBIBYTE)  # a pipe has none
        with path.open("rb") as file:
            data = b"" if size > limit else file.read(size + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if size > limit or len(data) > size:
        raise InputError(f"{path}: over the limit of {limit / MEBIBYTE:g} MiB. Check the path.")
    return data


def check_new_file(path: Path, option: str) -> None:
    """A command never replaces a file of the user's."""
    if path.exists() or not path.parent.is_dir():
        raise InputError(f"{option}: {path} must be a new file, in a folder that exists.")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path`, so that a crash or a full disk leaves either the old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        sync(partial)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error
    sync(path.parent)


def sync(path: Path) -> None:
    """Flush a file or a folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
