"""Kernels are never stale, and no state of their cache stops a program."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import PROJECT

from rl_robot.cli.install_checks import check_cache

# Each way for a constant to reach a kernel: the import, the expression, and the constant's file.
ROUTES = [
    ("from rl_robot.tasks import probe", "probe.VALUE", "rl_robot/tasks/probe.py"),
    ("from rl_robot.core.probe_settings import VALUE", "VALUE", "rl_robot/core/probe_settings.py"),
    ("import lab.dotted", "lab.dotted.VALUE", "lab/dotted.py"),
    ("import os, lab.renamed as other", "other.VALUE", "lab/renamed.py"),
    ("from . import (  # (both)\n    empty,\n    beside,\n)", "beside.VALUE", "lab/beside.py"),
    ("from .deep.er.most import \\\n    VALUE", "VALUE", "lab/deep/er/most.py"),
    ("from lab.inner import VALUE", "VALUE", "lab/inner/__init__.py"),
    ("from lab.starred import *", "listed.VALUE", "lab/starred/listed.py"),
    ("if True: from lab import circle", "circle.far.VALUE", "lab/far.py"),
    ("from neighbour import VALUE", "VALUE", "neighbour.py"),
]
KERNEL = "from rl_robot.core.compiled import kernel\n{}\n@kernel\ndef value():\n    return {}\n"
REPORT = """
import importlib, sys
for name in sys.argv[1:]:
    value = importlib.import_module(name).value
    print(value(), "loaded" if value.stats.cache_hits else "compiled")
"""


@pytest.fixture
def tree(tmp_path):
    """A copy of the package, for a user who has a home and a /tmp of their own."""
    for part in ("core", "tasks"):
        shutil.copytree(PROJECT / "rl_robot" / part, tmp_path / "rl_robot" / part)
    write(tmp_path, {"rl_robot/__init__.py": "", "lab/__init__.py": "", "tmp/.keep": ""})
    return tmp_path


def write(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)


def run_kernels(tree, modules, **options):
    kept = {key: value for key, value in os.environ.items() if "CACHE" not in key}
    own = {"HOME": tree / "home", "TMPDIR": tree / "tmp", "PYTHONPATH": tree}
    command = [sys.executable, "-B", "-c", REPORT, *modules]
    done = subprocess.run(
        command, cwd=tree, env=kept | own, capture_output=True, text=True, timeout=120, **options
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def plain_kernels(tree, count):
    write(tree, {f"lab/plain{n}.py": KERNEL.format("", n) for n in range(count)})
    return [f"lab.plain{n}" for n in range(count)]


def test_a_change_reaches_a_kernel_through_every_form_of_import(tree):
    write(tree, {"lab/empty.py": "", "lab/starred/__init__.py": "__all__ = ['listed']"})
    write(tree, {"lab/circle.py": "from lab import far"})
    write(tree, {f"lab/route{n}.py": KERNEL.format(*each[:2]) for n, each in enumerate(ROUTES)})
    modules = plain_kernels(tree, 1) + [f"lab.route{n}" for n in range(len(ROUTES))]
    for value, untouched in ((1, "0 compiled"), (2, "0 loaded")):
        write(tree, {file: f"VALUE = {value}" for _, _, file in ROUTES})
        write(tree, {"lab/far.py": f"import lab.circle\nVALUE = {value}"})
        assert run_kernels(tree, modules) == [untouched] + [f"{value} compiled"] * len(ROUTES)


def test_a_damaged_cache_is_made_again(tree):
    damages = [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[::-1],
        lambda data: data.replace(b"\x7fELF", b"\0\0\0\0"),  # only the machine code
    ]
    modules = plain_kernels(tree, len(damages))
    run_kernels(tree, modules)
    for n, damage in enumerate(damages):
        for file in (tree / "home").rglob(f"*plain{n}*"):
            file.write_bytes(damage(file.read_bytes()))
    for how in ("compiled", "loaded"):
        assert run_kernels(tree, modules) == [f"{n} {how}" for n in range(len(damages))]


def test_without_a_home_kernels_are_kept_where_nobody_else_can_write(tree):
    write(tree, {"home": "", "lab/__pycache__": ""})  # not even root can make folders of these
    modules = plain_kernels(tree, 1)
    assert run_kernels(tree, modules) + run_kernels(tree, modules) == ["0 compiled", "0 loaded"]
    (spare,) = (tree / "tmp").glob("rl_robot*")
    spare.chmod(0o777)
    assert run_kernels(tree, modules) == ["0 compiled"]


def test_a_full_cache_only_costs_the_compilation(tree):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert run_kernels(tree, plain_kernels(tree, 1), preexec_fn=fill_disk) == ["0 compiled"]


def test_the_doctor_names_the_folder_in_use(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spare = Path(tmp_path, f"rl_robot-{os.geteuid()}")
    assert f"Its cache is in {spare}" in check_cache().message
    spare.rename(tmp_path / "elsewhere")
    spare.symlink_to(tmp_path / "elsewhere")
    assert "compiled at each start" in check_cache().message


def test_ros_starts_without_a_home(tmp_path):
    pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")
    (tmp_path / "home").touch()
    program = "from rl_robot.core.user_folders import provide_ros_log_folder as provide; provide()"
    own = {"HOME": tmp_path / "home", "ROS_HOME": "", "ROS_LOG_DIR": "", "TMPDIR": tmp_path}
    command = [sys.executable, "-c", f"{program}; import rclpy; rclpy.init()"]
    subprocess.run(command, env=os.environ | own, timeout=120, check=True)
    assert list(tmp_path.glob("rl_robot-*/ros_log/*"))
