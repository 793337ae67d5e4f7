"""How kernels that serve every task call the functions of one.

A rig's record has a field that is named after its task and a hash of that task's source. Numba
compiles a kernel anew for each type of record, and picks the task's functions by that name. So a
task compiles only its own kernels, and a change to its source outdates only those.
"""

import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from numba import types
from numba.extending import overload

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import OPTIONS, Record, helper
from rl_robot.core.source_digest import source_digest

Function = Callable[..., Any]
NAMES: list[str] = []
_BOUND: dict[str, dict[str, Function]] = {}  # by the name of the marking field


def bind(task: type, state: Sequence[tuple[str, int]]) -> str:
    """The name of the field that marks this task's rigs. `state` is as in `ArmTask`."""
    functions = {name: getattr(task, name) for name in NAMES if hasattr(task, name)}
    sources = []
    for function in functions.values():
        path = Path(function.__code__.co_filename)
        # What a closure holds, or a prompt's code, is in no file that could be hashed.
        is_hashable = path.is_file() and not function.__closure__
        digest = source_digest(function.__module__, path) if is_hashable else uuid.uuid4()
        sources.append((digest, function.__module__, function.__code__.co_firstlineno))
    key = uuid.uuid5(uuid.NAMESPACE_OID, repr((task.__module__, task.__qualname__, state, sources)))
    functions["save_state"], functions["load_state"] = _state_copiers(state)
    _BOUND[marker := f"task_{key.hex}"] = functions
    return marker


def _hook(name: str) -> Function:
    def find(fields: Any) -> Function:
        return next(_BOUND[field][name] for field in fields if field in _BOUND)

    def call(rig: Record, *arguments: Any) -> Any:
        return find(rig.dtype.names)(rig, *arguments)

    call.__name__ = call.__qualname__ = name
    overload(call, jit_options=OPTIONS, strict=False)(lambda rig, *_: find(rig.fields))
    NAMES.append(name)
    return call


advance, pull, estimate, observe, judge = map(
    _hook, ("advance", "pull", "estimate", "observe", "judge")
)
costs, final_costs, search_cost = map(_hook, ("costs", "final_costs", "search_cost"))
reward, potential, guidance = map(_hook, ("reward", "potential", "guidance"))
# (rig, ball, values): copy the task's `state` from the ball to an array, and back.
save_state, load_state = map(_hook, ("save_state", "load_state"))


def _state_copiers(state: Sequence[tuple[str, int]]) -> tuple[Function, Function]:
    """Built field by field, since a kernel must know a field's name when it compiles."""
    if not state:
        return (lambda rig, ball, values: None), (lambda rig, ball, values: None)
    *earlier, (name, size) = state
    first = sum(size for _, size in earlier)
    save_earlier, load_earlier = map(helper, _state_copiers(earlier))

    def save_number(rig: Record, ball: Record, values: Array) -> None:
        save_earlier(rig, ball, values)
        values[first] = ball[name]

    def load_number(rig: Record, ball: Record, values: Array) -> None:
        load_earlier(rig, ball, values)
        ball[name] = values[first]

    def save_vector(rig: Record, ball: Record, values: Array) -> None:
        save_earlier(rig, ball, values)
        for index in range(size):
            values[first + index] = ball[name][index]

    def load_vector(rig: Record, ball: Record, values: Array) -> None:
        load_earlier(rig, ball, values)
        for index in range(size):
            ball[name][index] = values[first + index]

    return (save_number, load_number) if size == 1 else (save_vector, load_vector)


def write(values: Array, first: int, numbers: tuple[float, ...]) -> None:
    """Copy what a task's function returned. It may be empty."""
    for index in range(len(numbers)):
        values[first + index] = numbers[index]


@overload(write, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _compile_write(values: Any, first: Any, numbers: Any) -> Any:
    is_empty = isinstance(numbers, types.BaseTuple) and not len(numbers)
    return (lambda values, first, numbers: None) if is_empty else write
