import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from rl_robot.core.config import load_settings
from rl_robot.robots.rig import Rig

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# Benches that run side by side must not hear each other's /clock.
os.environ["ROS_DOMAIN_ID"] = str(40 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")

PROJECT = Path(__file__).parents[1]
SAMPLES = PROJECT.parent / "shared" / "samples"
SIX_JOINTS = PROJECT / "test" / "data" / "six_joints.yaml"
NO_VARIATION = (
    "episode.start_angle=0",
    "episode.string_spread=0",
    "episode.command_delay=[0, 0]",
    "sensing.noise=0",
    "sensing.dropout=0",
)


def make_rig(*assignments, files=()):
    return Rig(load_settings(files, assignments).task)


def rl_robot(*arguments, **options):
    command = [sys.executable, "-m", "rl_robot", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"the sample {name} is not beside the project")
    return SAMPLES / name


@pytest.fixture(scope="session")
def rig():
    return make_rig()


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """The folder and the process of a plain `rl-robot train`."""
    folder = tmp_path_factory.mktemp("trained")
    process = rl_robot("train", "--json", cwd=folder)
    assert process.returncode == 0, process.stderr
    (run,) = (folder / "runs").iterdir()
    return run, process
