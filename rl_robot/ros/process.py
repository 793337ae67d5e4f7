"""What every node's process shares: parameters, time, and a clean start and exit."""

import argparse
import contextlib
import gc
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rl_robot.config.assignments import SHORT_OPTIONS, assignments_for
from rl_robot.config.loader import config_paths, expand_home, read_config
from rl_robot.config.ros_parameters import is_meant_as_setting
from rl_robot.core.errors import InputError, run_program
from rl_robot.core.user_folders import provide_ros_log_folder
from rl_robot.ros.local_sockets import hold_locally
from rl_robot.ros.name_claim import ANSWER_TIME, DISCOVERY_TIME, NameClaim
from rl_robot.ros.namespaces import is_under_sim

AnyNode = TypeVar("AnyNode", bound=Node)

POLL_TIME = 0.2  # s for which a node may wait without noticing a signal
FOLLOWERS = "actor", "replay"  # the nodes that get their settings from the trainer
DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
PEER_VARIABLES = "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"
UNREADABLE_ARGUMENTS = (
    "ROS could not start with these arguments. Its --params-file refuses some YAML, such as a list "
    "that mixes 0 with 0.5: give such a file as `-p config:=FILE`."
)


def run_node(
    make_node: Callable[[], AnyNode],
    work: Callable[[AnyNode], int],
    configure: Callable[[AnyNode], None] | None = None,
) -> int:
    """Run a node's work unless its name is taken, and return the process's exit status.

    `configure` first reads parameters from a draft of the node, and may change what `make_node`
    makes, and how far it is seen.
    """
    logger = get_logger("rl_robot")

    def program() -> int:
        nonlocal logger
        provide_ros_log_folder()
        if configure:
            with _draft(make_node) as draft:
                configure(draft)
        with _draft(make_node) as draft:
            name, logger = draft.get_fully_qualified_name(), draft.get_logger()
            listening_time = _listening_time(draft)
            _refuse_settings_as_parameters()
        held.enter_context(hold_locally(name))
        # With rclpy's own handlers, Ctrl-C would close the context before a clean-up could use it.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        held.callback(rclpy.try_shutdown)
        claim = NameClaim(name)
        with claim.contest(listening_time) if listening_time else contextlib.nullcontext():
            node = make_node()
            held.callback(node.destroy_node)
            claim.hold(node)
        if node.get_name().startswith(FOLLOWERS):
            _refuse_config(node)
        return work(node)

    with contextlib.ExitStack() as held:
        return run_program(program, lambda complaint: logger.error(complaint))


@contextlib.contextmanager
def _draft(make_node: Callable[[], AnyNode]) -> Iterator[AnyNode]:
    """The node, seen by nobody. Only ROS can tell what the arguments make of its name."""
    with contextlib.ExitStack() as held:
        with _undiscoverable():
            try:
                rclpy.get_default_context().init(initialize_logging=False)
            except RuntimeError as error:
                raise InputError(f"{error}\n{UNREADABLE_ARGUMENTS}") from error
            held.callback(rclpy.try_shutdown)
            node = make_node()
            held.callback(node.destroy_node)
        yield node


@contextlib.contextmanager
def _undiscoverable() -> Iterator[None]:
    before = os.environ.copy()
    stay_on_this_machine()
    os.environ[DISCOVERY_RANGE] = "OFF"
    try:
        yield
    finally:
        del os.environ[DISCOVERY_RANGE]
        os.environ.update(before)


def spin_until_stopped(node: Node) -> None:
    """Serve callbacks until Ctrl-C or SIGTERM, which is how such a node normally ends."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # a full collection of everything imported would take longer than a tick
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            executor.spin_once(POLL_TIME)


def stay_on_this_machine() -> None:
    """Hold discovery to this machine, whatever the shell has set up for a real arm."""
    os.environ[DISCOVERY_RANGE] = "LOCALHOST"
    for variable in PEER_VARIABLES:
        os.environ.pop(variable, None)


def _listening_time(node: Node) -> float:
    """For rivals. The lock finds ours on this machine, so there only a live node looks further."""
    is_local = os.environ.get(DISCOVERY_RANGE) in ("LOCALHOST", "OFF")
    if not is_local or any(map(os.environ.get, PEER_VARIABLES)):
        return DISCOVERY_TIME
    return 0.0 if is_simulated(node) else ANSWER_TIME


def is_simulated(node: Node) -> bool:
    """Whether the node lives under /sim. Any other is live."""
    return is_under_sim(node.get_namespace())


def confined(node: Node, topic: str) -> str:
    """Under /sim even absolute names stay there, or a config could reach a real driver."""
    return topic.lstrip("/") if is_simulated(node) else topic


def parameter(node: Node, name: str, default: object) -> Any:
    """A parameter, of whichever type the user typed."""
    descriptor = ParameterDescriptor(dynamic_typing=True, read_only=True)
    return node.declare_parameter(name, default, descriptor).value


def path_parameter(node: Node, name: str) -> Path | None:
    text = str(parameter(node, name, ""))
    return expand_home(text) if text else None


def choice(node: Node, name: str, *choices: str) -> str:
    """A parameter that is one of these words. The first is its default."""
    value = str(parameter(node, name, choices[0])).lower()
    if value not in choices:
        raise InputError(f"{name}: give {' or '.join(choices)}.")
    return value


def switch(node: Node, name: str) -> bool:
    """A parameter that is off by default. A misspelt `dry_run` value must not mean off."""
    return choice(node, name, "false", "true") == "true"


def config_files(node: Node) -> list[Path]:
    """Those of the `config` parameter, then each `--params-file` that holds settings.

    We read the latter ourselves, since ROS silently skips a section under another node name.
    """
    parameter_files = filter(_holds_settings, _ros_arguments().params_file)
    return [*config_paths(parameter(node, "config", "")), *parameter_files]


def short_options(node: Node, *names: str) -> list[str]:
    """The assignments that these parameters stand for."""
    return assignments_for(**{name: parameter(node, name, "") for name in names})


def is_dry_run(node: Node, files: list[Path]) -> bool:
    """A file that asks for a dry run where ROS does not see it must not leave the node live."""
    is_dry = switch(node, "dry_run")
    for path in () if is_dry else (*files, *_ros_arguments().params_file):
        for name, value in read_config(path).node_parameters:
            if name == "dry_run" and str(value).lower() != "false":
                raise InputError(
                    f"{path}: dry_run does not reach this node from here. "
                    "Give dry_run:=true, or take the key out of the file."
                )
    return is_dry


def _ros_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--params-file", action="append", default=[], type=Path)
    parser.add_argument("-p", "--param", action="append", default=[])
    return parser.parse_known_args([each for each in sys.argv[1:] if each != "--"])[0]


def _holds_settings(path: Path) -> bool:
    """A launch file's own holds none, or only those that nodes take as parameters."""
    return any(
        is_meant_as_setting(key) and ".".join(key) not in SHORT_OPTIONS.values()
        for key, _ in read_config(path).settings
    )


def _refuse_config(node: Node) -> None:
    if files := config_files(node):
        raise InputError(f"{files[0]}: give it to trainer_node, whose settings this node takes.")


def _refuse_settings_as_parameters() -> None:
    for assignment in _ros_arguments().param:
        name = assignment.partition(":=")[0].rpartition(":")[2]  # a node's name may come first
        if name not in SHORT_OPTIONS and is_meant_as_setting(tuple(name.split("."))):
            raise InputError(
                f"{name}: a setting is no ROS parameter. Put it in a file, and give config:=FILE."
            )
