"""Find the slips in a task before a kernel meets them, and name them in plain words."""

import inspect
import math
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np

from rl_robot.core.compiled import Record, kernel, new_record
from rl_robot.core.errors import InputError
from rl_robot.tasks import hooks
from rl_robot.tasks.arm_task import ArmTask
from rl_robot.tasks.layouts import OBSERVATION_BOUND, layouts_of
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.settings import TaskSettings

# What Numba or Python says, and what that means. The first match counts.
SLIPS = {
    r"(?:Unknown attribute|Field|no field of name|AttributeError:) '?(\w+)'?": (
        "there is no field {}. Check its spelling, or declare it"
    ),
    r"Untyped global name '(\w+)'.*?class 'function'": "{} is a plain function. Mark it @helper",
    r"Untyped global name '(\w+)'": "kernels cannot use {}. Use numbers, tuples and rig's fields",
    r"NRT|allocat|list\(|ListType": (
        "it makes a list or an array, which kernels cannot. Use tuples, and `load` for a field"
    ),
    r"(?:Can't|Cannot) unify": "two branches give values of different types or lengths",
}


def check_declarations(kind: type[ArmTask], settings: TaskSettings) -> None:
    """Raises InputError, as does `check_kernels`."""
    for name, axes, known in ("moves", kind.moves, "xyz"), ("tilts", kind.tilts, "xy"):
        if sorted(axes) != sorted(set(axes) & set(known)) or not (kind.moves or kind.tilts):
            raise InputError(f"{kind.__name__}.{name}: name axes of {known!r}, each at most once.")
    for name in filter(vars(ArmTask).__contains__, hooks.NAMES):
        wanted, member = _parameters(getattr(ArmTask, name)), inspect.getattr_static(kind, name)
        if not isinstance(member, staticmethod) or len(_parameters(member)) != len(wanted):
            raise InputError(
                f"{kind.__name__}.{name}: make it a @staticmethod of ({', '.join(wanted)})."
            )
    with _explained(kind, "__init__"):
        task, ball = kind(settings), layouts_of(kind).ball
        if not (0 <= task.wait[0] <= task.wait[1] and task.horizon * settings.control.rate >= 2):
            raise ValueError("give `wait` as (shortest, longest), and a `horizon` of two steps")
    with _explained(kind, "tool"):
        if not ((tool := task.tool()).parts and tool.radius > 0):
            raise ValueError("give a ToolShape with at least one part, and a radius")
    with _explained(kind, "draw"):
        drawn = task.draw(lambda low, high: np.linspace(low, high, 5), True)
        for name in ["position", *drawn]:
            if name not in (ball.names or ()):
                raise ValueError(f"the ball has no field {name}. It has {ball.names}")
            parts = drawn.get(name, ()) if ball[name].shape else [drawn[name]]
            is_valid = [np.shape(each) in ((), (5,)) and np.isfinite(each).all() for each in parts]
            if is_valid != [True] * (size := math.prod(ball[name].shape)):
                raise ValueError(f"give {name} as {size} finite numbers, or results of `uniform`")


def check_kernels(task: ArmTask, rig: Record, tool: Tool) -> None:
    """Compile each function by itself, then run it as Python, which checks every index."""
    layouts = layouts_of(kind := type(task))
    samples = {"rig": rig, "tool": tool, "next_tool": tool, "offset": (0.0, 0.0, 0.1)}
    samples |= {"step": 0.005, "time": 0.0, "sightings": 0, "miss": math.inf, "success": False}
    samples |= {"referee": new_record(layouts.referee), "memory": np.zeros(4)}
    samples["observation"] = np.zeros(layouts.observation_size, np.float32)
    sizes = {"observe": sum(task.features.values()), "pull": 3}
    for name in hooks.NAMES:
        if (default := getattr(ArmTask, name, None)) is (function := getattr(kind, name, None)):
            continue
        given = samples | {"ball": rig.start.copy()}
        if name == "pull":
            given["tool"] = given["next_tool"] = tool.position
        arguments = [given[each] for each in _parameters(default)]
        with _explained(kind, name), np.errstate(all="ignore"):
            compiled: Any = kernel(function)  # type: ignore[type-var]
            compiled.compile(tuple(map(numba.typeof, arguments)))
            returned, result = compiled.nopython_signatures[0].return_type, function(*arguments)
            wanted = inspect.signature(default).return_annotation  # type: ignore[arg-type]
            _check_result(returned, result, wanted, sizes.get(name), name == "observe")
            if not np.isfinite([*given["ball"].position, *given["ball"].velocity]).all():
                raise ValueError("it leaves the ball's position or velocity not finite")


def _check_result(kind: Any, result: Any, wanted: Any, size: int | None, is_bounded: bool) -> None:
    if wanted is None:
        return
    if wanted is float and not isinstance(kind, numba.types.Number):
        raise ValueError("return one number on every path")
    if wanted is not float and not (isinstance(kind, numba.types.UniTuple) or result == ()):
        raise ValueError("return a tuple of floats only: write 0.0 for 0, float(n), or (x,) for x")
    if size not in (None, np.size(result)):
        source = "`features` declares" if is_bounded else "it must return"
        raise ValueError(f"it returns {np.size(result)} numbers, but {source} {size}")
    if not (np.abs(result) < (OBSERVATION_BOUND if is_bounded else math.inf)).all():
        raise ValueError(f"at the start it returns {result}, which is too large or not finite")


@contextmanager
def _explained(kind: type[ArmTask], name: str) -> Iterator[None]:
    """Turn any error into one that names the method, the deepest line of the task's, and why."""
    try:
        yield
    except Exception as error:  # another's code can raise anything
        text = re.sub(r"\x1b\[\d*m", "", f"{type(error).__name__}: {error}")  # less Numba's colours
        code = getattr(getattr(kind, name), "__code__", None)
        places = [(code.co_filename, code.co_firstlineno)] if code else []
        places += [(each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)]
        places += re.findall(r'File "(.+?)", line (\d+)', text)[::-1]
        ...
        raise InputError(text) from error


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)
