"""rl-robot doctor."""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rl_robot.api.arguments import Result
from rl_robot.cli.command import Commands, add_command
from rl_robot.config.assignments import as_assignments
from rl_robot.core.errors import TaskError
from rl_robot.deploy.finding import Finding, Level

if TYPE_CHECKING:
    from rl_robot.config.settings import Settings
    from rl_robot.policies.interface import Policy
    from rl_robot.tasks.rig import Rig


def add_commands(commands: Commands) -> None:
    about = "check the install and a live rig, without moving it; or with --task, that task"
    add = add_command(commands, "doctor", about, _doctor, _show, status=_has_errors)
    add("--policy", type=Path, help="a run folder or a policy file, for its rig")
    about = "insist on a live rig, or skip it; default: check one if it is there"
    add("--live", action=argparse.BooleanOptionalAction, help=about)
    add("--namespace", type=_namespace, help="policy_node's, such as /sim; default: /")


def _doctor(**options: Any) -> Result:
    findings = [each._asdict() for each in _examine(**options)]
    return {"ok": all(each["level"] != "error" for each in findings), "findings": findings}


def _show(result: Result) -> None:
    for each in result["findings"]:
        fix = f"\n{'':23}Fix: {each['fix']}" if each["fix"] else ""
        print(f"{each['level']:9}{each['check']:14}{each['message']}{fix}")
    counts = Counter(each["level"] for each in result["findings"])
    print(f"Errors: {counts['error']}. Warnings: {counts['warning']}.")


def _has_errors(result: Result) -> int:
    return int(not result["ok"])


def check_live_rig(
    settings: "Settings", rig: "Rig", namespace: str, *, is_needed: bool
) -> Iterator[Finding]:
    from rl_robot.deploy.driver_checks import check_driver
    from rl_robot.deploy.joint_monitor import driver_joint_names
    from rl_robot.deploy.sensing_checks import check_sensing, listening_time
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
    yield from check_driver(survey, settings, rig)
    yield from check_sensing(survey, settings, rig, names)


def _examine(
    settings: Sequence[str] = (),
    config: Sequence[Path] = (),
    policy: Path | None = None,
    live: bool | None = None,
    namespace: str = "/",
    task: str | None = None,
) -> Iterator[Finding]:
    from rl_robot.cli.install_checks import check_install, check_node_support, check_ros
    from rl_robot.core.user_folders import provide_ros_log_folder

    try:  # first, so that a bad file is refused at once
        assignments = as_assignments(settings, task=task)
        chosen, rig, fitting, verdict = _described_rig(policy, config, assignments)
        if task and not live:
            from rl_robot.cli.task_checks import check_task

            yield from (verdict, *check_task(rig, fitting))
            return
    except TaskError as error:
        yield _error("task", error)
        return
    except ImportError as error:
        yield from check_install("cpu")
        yield Finding("config", "error", f"Not checked: {error}.", "Mend the install first.")
        return
    yield from check_install(chosen.device)
    yield (ros := check_ros(is_needed=bool(live)))
    yield verdict
    if rig.unknown_shape:
        yield _error("arm's shape", rig.unknown_shape, "error" if live else "warning")
    if ros.level == "ok":
        yield from check_node_support()
        if live is not False:
            provide_ros_log_folder()
            yield from check_live_rig(chosen, rig, namespace, is_needed=bool(live))


def _described_rig(
    policy: Path | None, files: Sequence[Path], assignments: Sequence[str]
) -> tuple["Settings", "Rig", "Policy | None", Finding]:
    """As policy_node would see it, with the policy if that fits."""
    from rl_robot.config.loader import load_settings
    from rl_robot.policies.compatibility import MismatchError, configured_rig, rig_for_policy
    from rl_robot.policies.policy_file import read_policy
    from rl_robot.tasks.rig import Rig

    stored = read_policy(policy) if policy else None
    settings = load_settings(files, assignments, stored.settings if stored else None)
    task = settings.task_settings
    try:
        rig = rig_for_policy(stored.rig, task) if stored else Rig(task)
    except MismatchError as error:
        assert stored
        return settings, configured_rig(stored.rig, task), None, _error("config", error)
    message = (
        f"The task is {task.task}, and the arm is {task.rig.arm.name}. "
        f"Keep-out boxes: {len(task.rig.keep_out)}.{' The policy fits.' if stored else ''}"
    )
    return settings, rig, stored.policy if stored else None, Finding("config", "ok", message)


def _error(check: str, complaint: object, level: Level = "error") -> Finding:
    """From a text whose first sentence says what is wrong, and whose others give the fix."""
    what, _, fix = str(complaint).partition(". ")
    return Finding(check, level, f"{what.rstrip('.')}.", fix)


def _namespace(text: str) -> str:
    name = "/" + text.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", name, re.ASCII) or len(name) > 200:
        raise argparse.ArgumentTypeError("give a ROS namespace, such as /sim")
    return name
