"""Bounded reads, atomic writes and locks."""

import fcntl
import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from types import UnionType
from typing import Any

from rl_robot.core.errors import InputError

MEBIBYTE = 1 << 20
SIGNED_WITHIN = 256  # bytes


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


def check_new_file(path: Path, option: str, signature: bytes | None = None) -> None:
    """A command never replaces a file of the user's. Its own have `signature` near their start."""
    with suppress(OSError):
        if signature and path.is_file():
            with path.open("rb") as file:
                if signature in file.read(SIGNED_WITHIN):
                    return
    if path.exists() or not path.parent.is_dir():
        raise InputError(f"{option}: {path} must be a new file, in a folder that exists.")


def check_writable(folder: Path) -> None:
    """Make a folder. Raise OSError if it is read-only or full."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(MEBIBYTE))


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path`, so that a crash or a full disk leaves either the old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        sync(partial)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        _remove(partial)
    sync(path.parent)


def write_new_files(contents: Mapping[Path, bytes]) -> None:
    """All of them in this order, or none, so that what a failure leaves blocks no second try."""
    with ExitStack() as undo:
        for path, data in contents.items():
            undo.callback(_remove, path)
            write_atomically(path, data)
        undo.pop_all()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def sync(path: Path) -> None:
    """Flush a file or a folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def lock_folder(folder: Path, held: ExitStack) -> bool:
    """The system lets go when the process ends, however it does."""
    descriptor = os.open(folder, os.O_RDONLY)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def read_json(path: Path, version: int, keys: Mapping[str, type | UnionType]) -> dict[str, Any]:
    """An object of at most this `format_version`, in which these keys have these types."""
    data = read_bytes(path, 4 * MEBIBYTE)
    try:
        content: dict[str, Any] = json.loads(data)
        is_newer = content["format_version"] > version
        is_whole = all(isinstance(content.get(key), kind) for key, kind in keys.items())
    except (ValueError, KeyError, TypeError, RecursionError):
        is_newer = is_whole = False
    if is_newer:
        raise InputError(f"{path}: a newer rl_robot wrote it. Upgrade rl_robot.")
    if not is_whole:
        raise InputError(
            f"{path}: it is cut short, damaged or of another kind. Restore or remove it."
        )
    return content
