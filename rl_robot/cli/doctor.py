"""rl-robot doctor."""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rl_robot.deploy.finding import Finding

if TYPE_CHECKING:
    from rl_robot.core.settings import Settings
    from rl_robot.robots.rig import Rig


def add_doctor_command(
    commands: Any, output: argparse.ArgumentParser, task: argparse.ArgumentParser
) -> None:
    """`output` gives --json; `task` gives that, --config and --set."""
    command = commands.add_parser(
        "doctor", parents=[task], help="check the install and a live rig, without moving it"
    )
    command.add_argument("--policy", type=Path, help="a run folder or a policy file, for its rig")
    command.add_argument(
        "--live",
        action=argparse.BooleanOptionalAction,
        help="insist on a live rig, or skip it; default: check one if it is there",
    )
    command.add_argument(
        "--namespace", type=_namespace, default="/", help="policy_node's, such as /sim; default: /"
    )
    command.set_defaults(command=doctor)


def doctor(arguments: argparse.Namespace) -> int:
    findings = []
    for finding in _examine(arguments):
        findings.append(finding)
        if not arguments.json:
            fix = f"\n{'':23}Fix: {finding.fix}" if finding.fix else ""
            print(f"{finding.level:9}{finding.check:14}{finding.message}{fix}", flush=True)
    errors, warnings = (
        sum(each.level == level for each in findings) for level in ("error", "warning")
    )
    if arguments.json:
        print(json.dumps({"ok": not errors, "findings": [each._asdict() for each in findings]}))
    else:
        print(f"Errors: {errors}. Warnings: {warnings}.")
    return int(errors > 0)


def check_live_rig(
    settings: "Settings", rig: "Rig", namespace: str, *, is_needed: bool
) -> Iterator[Finding]:
    from rl_robot.deploy.driver_checks import check_driver
    from rl_robot.deploy.sensing_checks import check_sensing, listening_time
    from rl_robot.deploy.supervisor import driver_joint_names
    from rl_robot.ros.surveyor import survey_rig

    names = driver_joint_names(settings, rig)
    survey = survey_rig(settings, namespace, listening_time(rig))
    if not survey.has_rig:
        seen = ", ".join(survey.joints.alternatives[:5])
        message = f"None answers in {namespace}." + (
            f" Joint states are on {seen}." if seen else ""
        )
        fix = "Start the driver, or check --config, --namespace and ROS_DOMAIN_ID."
        yield Finding("live rig", "error" if is_needed else "warning", message, fix)
        return
    yield from check_driver(survey, settings, names)
    yield from check_sensing(survey, settings, rig, names)


def _examine(arguments: argparse.Namespace) -> Iterator[Finding]:
    from rl_robot.cli.install_checks import check_install, check_node_support, check_ros

    try:  # first, so that a bad file is refused at once
        settings, rig, verdict = _described_rig(arguments)
    except ImportError as error:
        yield from check_install("cpu")
        yield Finding("config", "error", f"Not checked: {error}.", "Mend the install first.")
        return
    yield from check_install(settings.device)
    yield (ros := check_ros(is_needed=bool(arguments.live)))
    yield verdict
    if ros.level == "ok":
        yield from check_node_support()
        if arguments.live is not False:
            yield from check_live_rig(
                settings, rig, arguments.namespace, is_needed=bool(arguments.live)
            )


def _described_rig(arguments: argparse.Namespace) -> tuple["Settings", "Rig", Finding]:
    """As policy_node would see it."""
    from rl_robot.core.config import load_settings
    from rl_robot.policies.compatibility import MismatchError, configured_rig, rig_for_policy
    from rl_robot.policies.policy_file import read_policy
    from rl_robot.robots.rig import Rig

    stored = read_policy(arguments.policy) if arguments.policy else None
    settings = load_settings(arguments.config, arguments.set, stored.settings if stored else None)
    rig = configured_rig(stored.rig, settings.task) if stored else Rig(settings.task)
    if stored:
        try:
            rig_for_policy(stored.rig, settings.task)
        except MismatchError as error:
            what, _, fix = str(error).partition(". ")
            return settings, rig, Finding("config", "error", f"{what}.", fix)
    parts = settings.rig
    message = (
        f"The arm is {parts.arm.name}, with a string of {parts.string_length} m. "
        f"Keep-out boxes: {len(parts.keep_out)}.{' The policy fits.' if stored else ''}"
    )
    return settings, rig, Finding("config", "ok", message)


def _namespace(text: str) -> str:
    name = "/" + text.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", name, re.ASCII) or len(name) > 200:
        raise argparse.ArgumentTypeError("give a ROS namespace, such as /sim")
    return name
