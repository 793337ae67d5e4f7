"""Which keys of a ROS parameter file are our settings. It may serve other nodes too."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rl_robot.config.assignments import SHORT_OPTIONS
from rl_robot.config.settings import ALL_KEYS, Settings
from rl_robot.core.errors import InputError
from rl_robot.core.trees import Key, Leaf

MARK = "ros__parameters"
OUR_NODES = re.compile(
    r"\*\*?|rl_robot|(policy|recorder|sim|simulation|trainer|replay|actor)(_node|_\d+)?"
)
NODE_PARAMETERS = {"actors", "config", "dry_run", "gui", "index", "joy", "log_dir", "out", "policy"}
NODE_PARAMETERS |= {"discovery", "resume", "robot", "teleop"}
ROS_PARAMETERS = {"use_sim_time", "qos_overrides", "start_type_description_service"}

# A run's config lists every key. Up to version 0.2.0 that included a gamepad that nobody had named.
OLD_DEFAULT_GAMEPAD = ("recorder", "gamepad", "topic"), "joy"
IN_EVERY_RUN = {("device",), ("training", "gif"), ("recorder", "time_limit"), ("robot", "dead_man")}
IN_LATER_RUNS = "robot", "training_steps"


class Content(NamedTuple):
    settings: list[Leaf]
    node_parameters: list[tuple[str, Any]]
    other_nodes: list[str]


def sort_out(leaves: Iterable[Leaf], source: str) -> Content:
    """Other nodes' sections are left out. All of ours describe one rig, so they must agree."""
    content, sections = Content([], [], []), dict[str, list[Leaf]]()
    for key, value in leaves:
        if MARK not in key:
            content.settings.append((key, value))
        elif (at := key.index(MARK)) < len(key) - 1:
            sections.setdefault("/".join(key[:at]), []).append((key[at + 1 :], value))
        else:
            raise InputError(f"{source}: {MARK}: indent `key: value` lines below it.")
    keys = {key for key, _ in content.settings}
    is_old_run = keys >= IN_EVERY_RUN and IN_LATER_RUNS not in keys
    if is_old_run and OLD_DEFAULT_GAMEPAD in content.settings:
        content.settings.remove(OLD_DEFAULT_GAMEPAD)
    givers: dict[Key, tuple[str, Any]] = {}
    for node, section in sections.items():
        if not _is_ours(node, [key for key, _ in section], source):
            content.other_nodes.append(node)
            continue
        content.node_parameters.extend((key[0], each) for key, each in section if _is_for_node(key))
        for key, value in _settings_in(section):
            if key not in givers or givers[key][0] == node:
                givers[key] = node, value
                content.settings.append((key, value))
            elif givers[key][1] != value:
                raise InputError(
                    f"{source}: {'.'.join(key)} differs between {givers[key][0]} and {node}, "
                    "but all nodes share one rig. Keep one."
                )
    return content


def is_meant_as_setting(key: Key) -> bool:
    """Also if its section is misspelt or left out, so that it is refused and not passed over."""
    if _is_for_node(key):
        return False
    if key[0] in ALL_KEYS or f"rig.{key[0]}" in ALL_KEYS:
        return True
    sections = [
        name for name in Settings.model_fields if key[1:] and f"{name}.{key[1]}" in ALL_KEYS
    ]
    return bool(difflib.get_close_matches(key[0], sections))


def _is_for_node(key: Key) -> bool:
    """`robot` alone is a parameter, while the keys below it are settings."""
    return key[0] in ROS_PARAMETERS or (len(key) == 1 and key[0] in NODE_PARAMETERS)


def _is_ours(node: str, keys: list[Key], source: str) -> bool:
    """Nodes can be renamed, so under a strange name the keys decide."""
    name = node.rstrip("/").rpartition("/")[2]
    if not name or OUR_NODES.fullmatch(name):
        return True
    ours = {key: is_meant_as_setting(key) for key in keys if not _is_for_node(key)}
    if any(ours.values()) and not all(ours.values()):
        known, strange = (".".join(pick(ours, key=ours.__getitem__)) for pick in (max, min))
        raise InputError(
            f"{source}: {node} may or may not be a node of rl_robot: {known} is a setting, and "
            f"{strange} is not. Put the settings under `/**`, or this section in another file."
        )
    return any(ours.values())


def _settings_in(section: list[Leaf]) -> Iterator[Leaf]:
    for key, value in section:
        if len(key) == 1 and key[0] in SHORT_OPTIONS:
            if value != "":  # how a launch file leaves one out
                yield tuple(SHORT_OPTIONS[key[0]].split(".")), value
        elif not _is_for_node(key):
            yield key, value
