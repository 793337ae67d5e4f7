"""Settings from files and `KEY=VALUE` pairs. Each lists what it changes; later ones win.

Keep-out boxes add up instead.
"""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from rl_robot.config.keep_out import KeepOutBoxes
from rl_robot.config.ros_parameters import MARK, Content, sort_out
from rl_robot.config.settings import ALL_KEYS, Settings, keys_of, setting_fields, task_named
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes
from rl_robot.core.trees import Key, Leaf, leaves, merged, put
from rl_robot.core.yaml_text import parse_yaml
from rl_robot.robots.settings import (
    NO_CAPSULES,
    SERVO_KEYS,
    KeepOutSettings,
    arm_name,
    doubting_radii,
    has_former_capsules,
    ready_values,
    with_stored_servos,
)
from rl_robot.tasks.registry import TASKS
from rl_robot.tasks.settings import TaskSettings

Schema = TypeVar("Schema", bound=BaseModel)

ARM = ("rig", "arm")
PATHS = (*ARM, "urdf"), (*ARM, "joint_limits"), ("demos",)
KEEP_OUT = {("rig", name) for name in KeepOutSettings.model_fields}
MAX_ERRORS = 5
SECTIONS = {tuple(key.split("."))[:-1] for key in ALL_KEYS}


def load_settings(
    files: Sequence[Path] = (),
    assignments: Sequence[str] = (),
    base: Mapping[str, Any] | None = None,
) -> Settings:
    """Apply files, then assignments, to the defaults or `base`. A stored `base` keeps its task."""
    changes = _Changes()
    changes.apply_together([_without_former_capsules(_given(base or {}))])
    for path in files:
        content = read_config(path)
        _check_nothing_is_left_out(path, content, files)
        changes.apply_together([_without_former_capsules(content.settings)], str(path), path.parent)
    changes.apply_together(map(_assigned, assignments))
    values = changes.total()
    if base and "rig" in base and (stored := task_named(base)) != (given := task_named(values)):
        fix = f"the policy, run or bag is for {stored}, not {given}. Give one for that task."
        raise InputError(_labelled(changes.sources.get(("task",), ""), "task", fix))
    return validate(Settings, values, changes.sources)


def _without_former_capsules(source: Iterable[Leaf]) -> list[Leaf]:
    """Before sources are merged, since the same radii in a later one are the user's."""
    given = list(source)
    if not has_former_capsules({key[-1]: value for key, value in given if key[:-1] == ARM}):
        return given
    return [(key, NO_CAPSULES.get(key[-1], value)) for key, value in given]


def _assigned(assignment: str) -> Iterator[Leaf]:
    key, equals, text = assignment.partition("=")
    if not (equals and key.strip()):
        raise InputError(
            f"{assignment!r} is no setting: write KEY=VALUE, as in rig.ball_mass=0.03."
        )
    return _given({key.strip(): parse_yaml(text, key.strip())})


def read_config(path: Path) -> Content:
    """The keys of a plain file, or of one in ROS's `ros__parameters` form."""
    tree = parse_yaml(read_bytes(path, MEBIBYTE // 16), str(path))
    if not isinstance(tree, dict):  # an empty file may have lost its keep-out boxes
        raise InputError(f"{path}: it holds no settings. Write `key: value` lines.")
    return sort_out(_given(tree), str(path))


def config_paths(value: object) -> list[Path]:
    """Of a node's `config` parameter: a file, several with colons between them, or a list."""
    names = value if isinstance(value, list) else str(value or "").split(os.pathsep)
    return [expand_home(str(name)) for name in names if name]


def expand_home(name: str) -> Path:
    """`Path.expanduser` would raise for a `~name` that is no user's."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def changed(settings: Schema, values: Mapping[str, Any]) -> Schema:
    """A checked copy, with other values for these dotted keys."""
    return validate(type(settings), merged(settings.model_dump(), values))


def validate(
    schema: type[Schema], values: Mapping[str, Any], sources: Mapping[Key, str] | None = None
) -> Schema:
    """Check values against a schema. An error names the key, its source and what to change."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        lines = [
            _explain(schema, values, problem, sources or {})
            for problem in error.errors()[:MAX_ERRORS]
        ]
        raise InputError("\n".join(lines)) from error


def _check_nothing_is_left_out(path: Path, content: Content, files: Sequence[Path]) -> None:
    if content.other_nodes and not (content.settings or content.node_parameters):
        nodes = ", ".join(content.other_nodes[:MAX_ERRORS])
        raise InputError(f"{path}: it holds no settings, only parameters for {nodes}.")
    given = {file.absolute() for file in files}
    for name, value in content.node_parameters:
        for named in config_paths(value) if name == "config" else ():
            if named.absolute() not in given:
                raise InputError(f"{path}: config: it names {named}. Give that file as well.")


class _KeepOutKeys(BaseModel):
    rig: KeepOutSettings = KeepOutSettings()  # so that errors give whole keys


class _Changes:
    """A tree of values, and where each came from."""

    def __init__(self) -> None:
        self.sources: dict[Key, str] = {}
        self._tree: dict[str, Any] = {}
        self._boxes = KeepOutBoxes()

    def apply_together(
        self, groups: Iterable[Iterable[Leaf]], source: str = "", folder: Path = Path()
    ) -> None:
        """One file's values, or those of all assignments. A key appears once in a group."""
        arm, boxes, keys = dict(self._arm()), [], set[Key]()
        for group in groups:
            seen, keep_out = set[Key](), dict[str, Any]()
            for key, value in group:
                if key in seen:
                    raise InputError(_labelled(source, f"{'.'.join(key)} appears twice. Keep one."))
                seen.add(key)
                tree = keep_out if key[:2] in KEEP_OUT else self._tree
                put(tree, key, self._resolved(key, value, folder))
                self.sources.pop(key, None)
                self.sources[key] = source
            boxes.append(validate(_KeepOutKeys, keep_out, {(): source}).rig)
            keys |= seen
        self._boxes.change(boxes, source)
        has_earlier_radii = self._arm().get("link_radius") and (*ARM, "link_radius") not in keys
        if has_earlier_radii and _is_other_arm(arm, self._arm()):
            put(self._tree, ARM, doubting_radii(self._arm()))

    def total(self) -> dict[str, Any]:
        if (boxes := self._boxes.total()) and isinstance(self._tree.get("rig", {}), dict):
            put(self._tree, ("rig", "keep_out"), boxes)
        if has_former_capsules(self._arm()):  # a user gave them, so they must not look stored
            self._arm()["min_link_radius"] = None
        return self._tree

    def _resolved(self, key: Key, value: Any, folder: Path) -> Any:
        if key == ARM and isinstance(value, str):
            # A name stands for all of an arm's keys, but naming it again keeps margins and servos.
            arm = with_stored_servos(self._arm()) if arm_name(self._arm()) == value else {}
            kept = {name: arm[name] for name in arm if "link_" in name or name in SERVO_KEYS}
            return kept | {"name": value}
        if key in PATHS and isinstance(value, str) and "://" not in value:
            return str((folder / expand_home(value)).absolute())
        return value

    def _arm(self) -> dict[str, Any]:
        rig = self._tree.get("rig")
        arm = rig.get("arm") if isinstance(rig, dict) else None
        return arm if isinstance(arm, dict) else {}


def _is_other_arm(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """A URDF that is gone from its earlier place was only moved."""
    before, after = (ready_values(arm) | arm for arm in (before, after))
    old, new = (str(arm.get("urdf") or arm.get("name")) for arm in (before, after))
    is_gone = "urdf" in before and "://" not in old and not os.path.exists(old)  # noqa: PTH110
    return (old != new and not is_gone) or before.get("flange") != after.get("flange")


def _given(tree: Mapping[str, Any]) -> Iterator[Leaf]:
    """A section with no value is skipped, since its lines may be commented out."""
    for key, value in leaves(tree):
        if value is not None or key[key.index(MARK) + 1 if MARK in key else 0 :] not in SECTIONS:
            yield key, value


def _explain(
    schema: type[BaseModel], values: Mapping[str, Any], problem: Any, sources: Mapping[Key, str]
) -> str:
    key = tuple(map(str, problem["loc"]))
    dotted = ".".join(key)
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = _explain_unknown(schema, values, dotted)
    elif problem["type"] == "model_type":
        message = "this is a section; give keys below it"
    elif problem["input"] is None and problem["type"] != "value_error":
        message = "it has no value; give one, or leave the key out"
    elif isinstance(problem["input"], str) and problem["type"] != "value_error":
        message += (
            f", not {problem['input'][:40]!r} (numbers are in SI units, with a decimal point)"
        )
    related = [source for at, source in sources.items() if at[: len(key)] == key[: len(at)]]
    return _labelled(*related[-1:], dotted, f"{message.rstrip('.')}.")


def _explain_unknown(schema: type[BaseModel], values: Mapping[str, Any], key: str) -> str:
    known = dict(setting_fields(schema))
    if issubclass(schema, TaskSettings):
        known = keys_of(task := task_named(values))
        for other in (other for other in TASKS if key in keys_of(other).keys() - known.keys()):
            return f"this is a key of {other}, and the task is {task}. Drop it, or give that task"
    same_name = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    nearest = same_name or difflib.get_close_matches(key, known, 1, cutoff=0)
    return f"unknown key; the nearest is {nearest[0]}"


def _labelled(*parts: str) -> str:
    return ": ".join(filter(None, parts))
