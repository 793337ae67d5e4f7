"""How this package uses Numba.

Kernels keep their state in NumPy records, which Numba passes by pointer. They never allocate, so
they run without reference counting, and they release the GIL, so threads use every core.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.typing.templates import infer_global

from rl_robot.core.arrays import Array
from rl_robot.core.kernel_cache import KernelCache

Record = Any  # one element of a structured array; each module names its own layout
Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Not "nnan", "ninf" or "reassoc": each lets the compiler drop checks for non-finite input.
    "fastmath": {"contract", "arcp", "nsz"},
}


_HELPERS: list[Any] = []  # Numba holds them only weakly


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return _compile(function, OPTIONS)


def summing_kernel(function: Function) -> Function:
    """A kernel that may reorder its sums, and call BLAS. It must not check for non-finite input."""
    return _compile(function, OPTIONS | {"_nrt": True, "fastmath": {"contract", "nsz", "reassoc"}})


def _compile(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(nogil=True, **options)(function)
    # What a closure holds, or a prompt's code, is in no file that could be hashed.
    if not function.__closure__ and Path(function.__code__.co_filename).is_file():
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Let kernels call a function. Called from Python, it runs uncompiled."""
    # `register_jitable` would compile it once for kernels, and again for other helpers.
    _HELPERS.append(dispatcher := numba.njit(no_cpython_wrapper=True, **OPTIONS)(function))
    infer_global(function, numba.typeof(dispatcher))
    return function


class _Fields(np.void):  # type: ignore[misc]
    """Fields as attributes, as in kernels. `numpy.record` would add microseconds to every call."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def layout(**fields: Any) -> np.dtype[Any]:
    """A record layout. A field is a type, or a pair of type and shape."""
    return np.dtype((_Fields, np.dtype(list(fields.items()), align=True)))


def new_record(record_layout: np.dtype[Any], **values: Any) -> Record:
    """A zeroed record. Array values fill the leading corner of their field."""
    record = np.zeros(1, record_layout)[0]
    for name, value in values.items():
        if record_layout[name].shape:
            record[name][tuple(slice(size) for size in np.shape(value))] = value
        else:
            record[name] = value
    return record


def assign(record: Record, source: Record) -> None:
    """Copy in place, so that views of the record stay true."""
    for name in record.dtype.names:
        record[name] = source[name]


def boxed(record: Record) -> Array:
    """A view of a record as an array of one, which Python hands to a kernel ten times sooner."""
    return np.ndarray(1, record.dtype, record)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0))


def map_on_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function that spends its time in kernels to every item, in order."""
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(function, items))
