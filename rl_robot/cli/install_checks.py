"""The doctor's verdicts on the installation."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from rl_robot.core.files import check_writable
from rl_robot.core.user_folders import cache_folders, usual_cache
from rl_robot.deploy.finding import Finding, Level

MESSAGES = "diagnostic", "geometry", "sensor", "std", "trajectory", "visualization"
ROS_MODULES = (
    "rclpy",
    "rcl_interfaces.srv",
    "std_srvs.srv",
    *(f"{each}_msgs.msg" for each in MESSAGES),
)
DEVELOPERS_EXTRAS = "test", "benchmark"
PROBE_PATIENCE = 120  # s
SOURCE_ROS = "Source ROS 2's setup.bash, in an environment of the Python that it was built for."


def check_install(device: str) -> Iterator[Finding]:
    """All that training needs. `device` is the setting."""
    try:
        package = metadata.distribution("rl_robot")
    except metadata.PackageNotFoundError:
        message = "rl_robot is not installed, so its requirements are unknown."
        yield Finding("libraries", "warning", message, "Run `pip install .` in its folder.")
    else:
        yield _check_python(package.metadata["Requires-Python"] or "")
        requirements = [Requirement(line) for line in package.requires or ()]
        yield from check_libraries([each for each in requirements if not each.marker])
        for extra in package.metadata.get_all("Provides-Extra") or ():
            if extra not in DEVELOPERS_EXTRAS:
                yield _check_extra(extra, requirements)
    yield check_cache()
    yield _check_torch(device)


def check_libraries(requirements: list[Requirement]) -> list[Finding]:
    problems = [
        Finding(
            "libraries",
            "error",
            f"{each.name}: {_version(each) or 'not installed'}.",
            f"pip install '{each}'",
        )
        for each in requirements
        if not _is_met(each)
    ]
    versions = ", ".join(f"{each.name} {_version(each)}" for each in requirements)
    return problems or [Finding("libraries", "ok", f"{versions}.")]


def check_cache() -> Finding:
    works, answer = _probe("import numba")
    if not works:
        return Finding("Numba", "error", answer, "pip install --upgrade numba")
    usual, fix = usual_cache(), "Set NUMBA_CACHE_DIR to a writable folder."
    trouble = "" if usual else "This user has no home. "
    for folder in cache_folders():
        try:
            check_writable(folder)
        except OSError as error:
            trouble += f"{folder}: {error.strerror}. "
            continue
        if folder == usual:
            return Finding("Numba", "ok", f"Its cache is in {folder}.")
        message = f"{trouble}Its cache is in {folder}, which a restart may empty."
        return Finding("Numba", "warning", message, fix)
    return Finding("Numba", "warning", f"{trouble}Kernels are compiled at each start.", fix)


def check_ros(*, is_needed: bool) -> Finding:
    works, answer = _probe(
        f"import {', '.join(ROS_MODULES)}; print(rclpy.get_rmw_implementation_identifier())"
    )
    if works:
        return Finding("ROS", "ok", f"rclpy and the message packages work, with {answer}.")
    message = f"{answer}. Only the nodes need ROS."
    return Finding("ROS", "error" if is_needed else "warning", message, SOURCE_ROS)


def check_node_support() -> Iterator[Finding]:
    """Call it only where ROS works."""
    from rl_robot.ros.routine_runner import PRIORITY

    works, answer = _probe("import launch_ros.actions")
    if works:
        yield Finding("launch", "ok", "launch_ros works.")
    else:
        message = f"{answer}. The nodes run, but not the launch files."
        yield Finding("launch", "warning", message, "apt install ros-$ROS_DISTRO-ros2launch")
    policy = f"{os.SCHED_FIFO:d}, os.sched_param({PRIORITY})"
    if _probe(f"import os; os.sched_setscheduler(0, {policy})")[0]:
        yield Finding("priority", "ok", f"Real-time priority {PRIORITY} is allowed.")
    else:
        message = "Real-time priority is not allowed, so a busy computer will miss deadlines."
        fix = f"Add `<user> - rtprio {PRIORITY}` to /etc/security/limits.conf, and log in again."
        yield Finding("priority", "warning", message, fix)


def _check_python(wanted: str) -> Finding:
    version = platform.python_version()
    if SpecifierSet(wanted).contains(version.rstrip("+"), prereleases=True):
        return Finding("Python", "ok", f"{version}, at {sys.executable}.")
    return Finding("Python", "error", f"{version} does not fit.", f"Use Python {wanted}.")


def _check_extra(extra: str, requirements: list[Requirement]) -> Finding:
    needed = [
        each for each in requirements if each.marker and each.marker.evaluate({"extra": extra})
    ]
    if all(map(_is_met, needed)):
        return Finding("extras", "ok", f"{extra} is installed.")
    level: Level = "warning" if all(map(_version, needed)) else "ok"  # too old, or just left out
    message = f"{extra} is optional, and missing or too old."
    return Finding("extras", level, message, f"pip install '.[{extra}]'")


def _check_torch(device: str) -> Finding:
    works, answer = _probe(
        "import torch; torch.ones(1).numpy(); print(torch.__version__, torch.cuda.device_count())"
    )
    if not works:
        return Finding("PyTorch", "error", answer, "pip install --force-reinstall torch")
    version, gpus = answer.split()
    message = f"{version}, with {gpus} CUDA devices."
    if device == "cuda" and gpus == "0":
        return Finding("PyTorch", "error", message, "Set device=cpu, or install a CUDA build.")
    return Finding("PyTorch", "ok", message)


def _version(requirement: Requirement) -> str:
    try:
        return metadata.version(requirement.name)
    except metadata.PackageNotFoundError:
        return ""


def _is_met(requirement: Requirement) -> bool:
    version = _version(requirement)
    return bool(version) and requirement.specifier.contains(version, prereleases=True)


def _probe(program: str) -> tuple[bool, str]:
    """Whether it ran, and its last line. In its own process, since a broken library can crash."""
    command = [sys.executable, "-P", "-c", program]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=PROBE_PATIENCE, check=False
        )
    except subprocess.TimeoutExpired:
        return False, f"It hung for {PROBE_PATIENCE} s"
    if done.returncode == 0:
        return True, done.stdout.strip().rpartition("\n")[2]
    return False, done.stderr.strip().rpartition("\n")[2] or f"It ended with {done.returncode}"
