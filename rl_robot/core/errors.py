"""Errors that are meant for the user, and are shown without a traceback."""

import signal
from collections.abc import Callable


class InputError(ValueError):
    """A file, key or value is wrong. The message names it and says what to do."""


class LearningError(RuntimeError):
    """The input is valid, but learning cannot go on. The message says why."""


def run_program(program: Callable[[], int], complain: Callable[[str], object]) -> int:
    """Run a command or a node. Exit status: its own, 1 on failure, 2 on bad input, 130 stopped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return program()
    except (InputError, LearningError, OSError) as error:
        complain(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        complain("Stopped.")
        return 130
