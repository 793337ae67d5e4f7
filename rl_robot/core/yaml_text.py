"""YAML as people mean it."""

import math
from typing import Any

import yaml

from rl_robot.core.errors import InputError

MAX_DEPTH = 16
_LIST = "tag:yaml.org,2002:seq"


class _Loader(yaml.SafeLoader):
    """Leaves numbers as text for the schema, since YAML 1.1 reads `010` as 8 and `3e-4` as text.

    Refuses repeated keys, which would hide one another, and input that expands without bound.
    """

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.AliasEvent):
            target = self.anchors.get(str(event.anchor))
            if isinstance(target, yaml.CollectionNode) and not _is_flat(target):
                raise _refusal(
                    "an alias may repeat only a value, or a flat list or section", event.start_mark
                )
        if self.depth >= MAX_DEPTH:
            raise _refusal(f"nested more than {MAX_DEPTH} deep", event.start_mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal("a key must be a name", key.start_mark)
            if key.value in seen:
                raise _refusal(f"the key {key.value!r} appears twice; keep one", key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


for _kind in ("int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)
# launch_ros writes its lists with this tag.
_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.yaml_constructors[_LIST])
# Universal Robots' limit files use these tags.
_Loader.add_constructor("!radians", lambda _, node: node.value)
_Loader.add_constructor("!degrees", lambda _, node: math.radians(float(node.value)))


def parse_yaml(content: str | bytes, source: str) -> Any:
    """The content's value, with numbers as text. `source` names it in errors."""
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}. {_fix(error, content)}") from error
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise InputError(f"{source}: {error}. Correct the YAML.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{source}: this is not text. Save it as UTF-8.") from error


def _fix(error: yaml.MarkedYAMLError, content: str | bytes) -> str:
    """Names the causes that an editor does not show."""
    text = content if isinstance(content, str) else content.decode(errors="replace")
    if "'\\t'" in str(error.problem):
        return "Indent with spaces, not tabs."
    if (at := text.find("\N{NO-BREAK SPACE}")) >= 0:
        line = text.count("\n", 0, at) + 1
        return f"Line {line} has a no-break space, as pasted from a web page. Type a plain one."
    return "Correct the YAML."


def _is_flat(node: yaml.CollectionNode) -> bool:
    is_complete = node.end_mark is not None  # an unfinished node would contain itself
    is_short = len(node.value) <= 64
    items = (item for _, item in node.value) if isinstance(node, yaml.MappingNode) else node.value
    return is_complete and is_short and all(isinstance(item, yaml.ScalarNode) for item in items)


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
