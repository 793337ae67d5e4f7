"""Errors that are meant for the user, and are shown without a traceback."""

import gc
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class InputError(ValueError):
    """A file, key or value is wrong. The message names it and says what to do."""


class TaskError(InputError):
    """An arm task's own code is wrong."""


class LearningError(RuntimeError):
    """The input is valid, but learning cannot go on. The message says why."""


@contextmanager
def blamed_on(source: object) -> Iterator[None]:
    """Put a file's or a variant's name before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def run_program(program: Callable[[], int], complain: Callable[[str], object]) -> int:
    """Run a command or a node. Exit status: its own, 1 on failure, 2 on bad input, 130 stopped."""
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt_once)
    gc.set_threshold(50_000)  # at Python's 700, collecting takes a tenth of the time of imports
    try:
        return program()
    except (InputError, LearningError, OSError) as error:
        complain(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        complain("Stopped.")
        return 130
    finally:
        gc.freeze()  # the exit would otherwise spend a third of a second collecting Numba


def _interrupt_once(*_: object) -> None:
    """Under `ros2 launch` Ctrl-C arrives twice, and the second must not cut a clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
