"""Where to keep what can be made again, even if the home is missing, read-only or full."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from rl_robot.core.files import check_writable

_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


def usual_cache() -> Path | None:
    """None for a user without a home."""
    if configured := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(configured)
    with suppress(RuntimeError):
        if (folder := user_cache_path("rl_robot")).is_absolute():
            return folder
    return None


def cache_folders() -> Iterator[Path]:
    """For compiled kernels, the better one first."""
    if usual := usual_cache():
        yield usual
    with suppress(OSError):
        yield private_temporary_folder() / "kernels"


def provide_ros_log_folder() -> None:
    """Call before `rclpy.init`, which fails if it cannot make its log file."""
    usual = os.environ.get("ROS_LOG_DIR") or Path(os.environ.get("ROS_HOME") or "~/.ros", "log")
    try:
        check_writable(Path(usual).expanduser())
    except (OSError, RuntimeError):
        os.environ["ROS_LOG_DIR"] = str(private_temporary_folder() / "ros_log")


def private_temporary_folder() -> Path:
    """The same one in each of a user's processes. Nobody else can put a file there."""
    folder = Path(tempfile.gettempdir(), f"rl_robot-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    own, parent = folder.lstat(), folder.parent.stat()
    is_private = stat.S_ISDIR(own.st_mode) and not own.st_mode & _OTHERS_WRITE
    can_be_swapped = parent.st_mode & _OTHERS_WRITE and not parent.st_mode & stat.S_ISVTX
    if own.st_uid != os.geteuid() or not is_private or can_be_swapped:
        raise PermissionError(errno.EPERM, "Other users can write there", str(folder))
    return folder
