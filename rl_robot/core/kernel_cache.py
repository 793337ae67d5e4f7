"""Compiled kernels on disk.

Numba's own cache misses changes to other files than the kernel's, runs damaged machine code, and
raises when it cannot write. Here any such trouble only costs a compilation.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from rl_robot.core.source_digest import source_digest
from rl_robot.core.user_folders import cache_folders

CHECKSUM_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """One file for each signature: a checksum, then what Numba would store."""

    def __init__(self, function: Callable[..., Any]) -> None:
        code = function.__code__
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = (
            source_digest(function.__module__, Path(code.co_filename)),
            code.co_firstlineno,
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in cache_folders():
            try:
                stored = (folder / name).read_bytes()
            except OSError:
                continue
            checksum, content = stored[:CHECKSUM_SIZE], stored[CHECKSUM_SIZE:]
            if checksum == _checksum(name, content):
                return CompileResult._rebuild(context, *serialize.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.lifted or compiled.library.has_dynamic_globals:
            return  # it holds addresses in this process
        name = self._file_name(signature, compiled.codegen)
        content = serialize.dumps(compiled._reduce())
        for folder in cache_folders():
            with suppress(OSError):  # a write that is cut short fails its checksum
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(_checksum(name, content) + content)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        machine = numba.__version__, sys.implementation.cache_tag, codegen.magic_tuple()
        key = hashlib.sha256(repr((self._source, signature, machine)).encode()).hexdigest()
        return f"{self._name}-{key[:24]}"


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()
