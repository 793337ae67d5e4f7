"""Training's progress, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import rich.console
import rich.progress

if TYPE_CHECKING:  # errors in the settings must not wait for Numba
    from rl_robot.runtime.trainer import Progress


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """Gives a function that shows progress: a bar on a terminal, and a line for each milestone."""
    console = rich.console.Console(stderr=True, highlight=False, markup=False)
    columns = "{task.description}", rich.progress.BarColumn(), rich.progress.TimeElapsedColumn()
    with rich.progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as display:
        bar = display.add_task("starting (the first run also compiles)", total=None)

        def show(progress: "Progress") -> None:
            # One more than the total, or Rich would stop the clock at the end of the first phase.
            done, total = progress.done, progress.total
            display.update(bar, description=progress.activity, completed=done, total=total + 1)
            if progress.milestone:
                console.print(progress.milestone, soft_wrap=True)

        yield show
