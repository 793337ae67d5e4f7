"""Find the slips in a task before a kernel meets them, and name them in plain words."""

import inspect
import math
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
import numpy as np

from rl_robot.core.compiled import Record, kernel, new_record
from rl_robot.core.errors import TaskError
from rl_robot.tasks import hooks
from rl_robot.tasks.arm_task import ArmTask
from rl_robot.tasks.controller import save_ball
from rl_robot.tasks.layouts import OBSERVATION_BOUND, layouts_of
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.settings import TaskSettings
from rl_robot.tasks.tool_shape import Part

PASSED: set[type[ArmTask]] = set()  # in this process
# What Python or Numba says, and what that means. The first match counts.
SLIPS = {
    r"(?:KeyError: .*?'|AttributeError: (?=\w+$)|no field of name )(\w+)": (
        "there is no field {}. Check its spelling, or declare it as a number or three"
    ),
    r"^AttributeError: '(?:Rig|Episode|Reward)Settings'.* '(\w+)'": (
        "the settings have no key {}. Name your own in `schema`"
    ),
    r"global name '(\w+)'.*class 'function'": "{} is a plain function. Mark it with @helper",
    r"global name '(\w+)'": "kernels cannot use {}. Use numbers, tuples and the fields of rig",
    r"layout.* multiple values .*'(\w+)'": "the name {} is taken. Give the setting another",
    r"NRT required|function (?:array|zeros|ones|empty)\b": (
        "kernels cannot make a list or an array. Use tuples, and `load` on a field"
    ),
    r"unify": "two branches give values of different types or lengths",
    r"operand type.*'tuple'|multiply sequence": "vectors are tuples. Use add, subtract and scale",
    r"cast .*Tuple.* to nestedarray": "write a vector to a field with `store`",
    r"(?s).*Function\(<[\w -]*function ([a-z]\w*)": "kernels cannot call {} on these values",
    r"nopython.*\n(.{,120})": "Numba cannot compile it: {}",
}


def check_declarations(kind: type[ArmTask], settings: TaskSettings) -> None:
    """Raises TaskError, as does `check_kernels`."""
    with _explained(kind):
        for name, axes, known in ("moves", kind.moves, "xyz"), ("tilts", kind.tilts, "xy"):
            if sorted(axes) != sorted(set(axes) & set(known)) or not (kind.moves or kind.tilts):
                raise ValueError(f"`{name}` is {axes!r}. Name axes of {known!r}, each at most once")
        for name in filter(vars(ArmTask).__contains__, hooks.NAMES):
            wanted, own = _parameters(getattr(ArmTask, name)), inspect.getattr_static(kind, name)
            if not isinstance(own, staticmethod) or len(_parameters(own)) != len(wanted):
                raise ValueError(f"make `{name}` a @staticmethod of ({', '.join(wanted)})")
        task, ball = kind(settings), layouts_of(kind).ball
        is_range = np.shape(task.wait) == (2,) and 0 <= task.wait[0] <= task.wait[1]
        if not (is_range and task.horizon * settings.control.rate >= 2):
            raise ValueError("give `wait` as (least, most), and a `horizon` of two steps or more")
    with _explained(kind, "tool"):
        if {*map(type, (tool := task.tool()).parts)} != {Part} or not tool.radius > 0:
            raise ValueError("give a list of parts and a radius, as in ToolShape([disc(r, t)], r)")
    with _explained(kind, "draw"):
        drawn = task.draw(lambda low, high: np.linspace(low, high, 5), True)
        for name in "position", *drawn:
            parts = drawn.get(name, ()) if ball[name].shape else [drawn[name]]
            is_valid = [np.shape(each) in ((), (5,)) and np.isfinite(each).all() for each in parts]
            if is_valid != [True] * (size := math.prod(ball[name].shape)):
                raise ValueError(f"give {name} as {size} finite numbers, or results of `uniform`")


def check_kernels(kind: type[ArmTask], rig: Record, tool: Tool) -> None:
    """Run each function as Python, which checks every index. Then compile it by itself."""
    layouts = layouts_of(kind)
    save_ball(rig, rig.start, tool, observation := np.zeros(layouts.observation_size, np.float32))
    samples = {"rig": rig, "observation": observation, "referee": new_record(layouts.referee)}
    samples |= {"step": 0.005, "time": 0.0, "sightings": 0, "miss": math.inf, "success": False}
    samples |= {"offset": (0.0, 0.0, 0.1), "normal": tool.normal, "memory": np.zeros(4)}
    for name in filter(vars(ArmTask).__contains__, hooks.NAMES):
        default, function = getattr(ArmTask, name), getattr(kind, name)
        samples["tool"] = samples["next_tool"] = tool
        samples["ball"] = ball = rig.start.copy()
        arguments = [samples[each] for each in _parameters(default)]
        with _explained(kind, name), np.errstate(all="ignore"):
            result, wanted = function(*arguments), default.__annotations__["return"]
            if function is not default:
                (compiled := kernel(function)).compile(tuple(map(numba.typeof, arguments)))
                _check_type(compiled.nopython_signatures[0].return_type, wanted)
            size = {"observe": sum(kind.features.values()), "pull": 3}.get(name, np.size(result))
            if np.size(result) != size:
                source = "`features` declares" if name == "observe" else "a vector has"
                raise ValueError(f"it returns {np.size(result)} numbers, but {source} {size}")
            numbers = np.r_[ball.position, ball.velocity, result if wanted else ()]
            if not np.abs(numbers).max() < (OBSERVATION_BOUND if name == "observe" else math.inf):
                raise ValueError("at the start it gives a number that is not finite, or too large")
            if name == "observe":
                observation[layouts.state_size :] = result
    if not kind.costs(rig, rig.start.copy(), tool) + kind.final_costs(rig, rig.start.copy(), tool):
        raise TaskError(f"{kind.__name__}: it has no goal. Return `costs` or `final_costs`.")
    PASSED.add(kind)


def _check_type(returned: Any, wanted: Any) -> None:
    if wanted is float and not isinstance(returned, numba.types.Number):
        raise ValueError("return one number on every path")
    parts = set(returned) if isinstance(returned, numba.types.BaseTuple) else {None}
    is_plain = parts <= {numba.float64} or parts == {numba.int64}
    if wanted not in (None, float) and not is_plain:
        raise ValueError("return a tuple of floats only: 0.0 for 0, float(count), and (x,) for x")


@contextmanager
def _explained(kind: type[ArmTask], name: str = "") -> Iterator[None]:
    """Turn any error into one that names the method, the deepest of the task's lines, and why."""
    try:
        yield
    except Exception as error:  # another's code can raise anything
        text = re.sub(r"\x1b\[\d*m", "", f"{type(error).__name__}: {error}")  # less any colours
        meanings = (
            meaning.format(*found.groups())
            for pattern, meaning in SLIPS.items()
            if (found := re.search(pattern, text))
        )
        reason = next(meanings, text.removeprefix("ValueError: ")).rstrip(".")
        where = f".{name}{_place(getattr(kind, name), error, text)}" if name else ""
        raise TaskError(f"{kind.__name__}{where}: {reason}.") from error


def _place(function: Any, error: Exception, text: str) -> str:
    places = [(function.__code__.co_filename, function.__code__.co_firstlineno)]
    for frame, line in traceback.walk_tb(error.__traceback__):
        typed = getattr(frame.f_locals.get("self"), "loc", None)  # what Numba was working on
        places.append((typed.filename, typed.line) if typed else (frame.f_code.co_filename, line))
    places += re.findall(r'(?:File "|\bat )([^"\n]+\.py)(?:", line | \()(\d+)', text)[::-1]
    paths = [(Path(file).resolve(), line) for file, line in places]
    own = [f" ({path}, line {line})" for path, line in paths if path.parent == paths[0][0].parent]
    return "" if paths[0][0].parent == Path(__file__).resolve().parent else own[-1]


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)
