"""Sockets that only this machine can reach, each named after something in a ROS domain."""

import errno
import hashlib
import os
import socket

from rl_robot.core.errors import InputError


class NameTakenError(InputError):
    def __init__(self, name: str, holder: str) -> None:
        super().__init__(
            f"The name {name} is taken by {holder}. "
            "Stop that one first, or give this one another namespace."
        )


def local_address(name: str) -> str:
    """In Linux's abstract namespace, which leaves no file behind. It holds 107 bytes at most."""
    domain = os.environ.get("ROS_DOMAIN_ID", "").lstrip("0")
    return f"\0rl_robot/{hashlib.sha256(f'{domain}:{name}'.encode()).hexdigest()}"


def hold_locally(name: str, kind: str = "node") -> socket.socket:
    """Only one socket can have an address, and the system frees it however its process ends."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(local_address(f"{kind}:{name}"))
    except OSError as error:
        holder.close()
        if error.errno == errno.EADDRINUSE:
            raise NameTakenError(name, f"another {kind} on this machine") from None
        raise
    return holder
