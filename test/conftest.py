import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import settings

from rl_robot.config.loader import load_settings
from rl_robot.tasks.rig import Rig

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# Benches that run side by side must not hear each other's /clock.
os.environ["ROS_DOMAIN_ID"] = str(40 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))
os.environ["OMP_NUM_THREADS"] = "1"  # the other core has its own tests, and PyTorch would spin
STATE = tempfile.TemporaryDirectory()  # in place of the user's, for the record of tolerances
os.environ["XDG_STATE_HOME"] = STATE.name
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
    return Rig(load_settings(files, assignments).task_settings)


def put_ball(world, offset, velocity=(0, 0, 0)):
    """In a `BulletRig`, from its tool."""
    world.ball.position, world.ball.velocity = np.add(world.tool.position, offset), velocity
    world.place_ball()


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
def paddle_rig():
    return make_rig("task=paddle-juggle")


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """The folder and the process of a plain `rl-robot train`."""
    folder = tmp_path_factory.mktemp("trained")
    process = rl_robot("train", "--json", cwd=folder)
    assert process.returncode == 0, process.stderr
    (run,) = (folder / "runs").iterdir()
    return run, process


@pytest.fixture(scope="session")
def juggling_run(tmp_path_factory):
    """The folder of `rl-robot train --task paddle-juggle`."""
    run = tmp_path_factory.mktemp("juggling") / "run"
    process = rl_robot("train", "--task=paddle-juggle", f"--out={run}")
    assert process.returncode == 0, process.stderr
    return run


@pytest.fixture
def make_bench(trained_run, tmp_path):
    """Makes a policy_node with the default policy, in front of MuJoCo."""
    from driver_bench import Bench  # needs rclpy
    from mujoco_rig import MujocoRig

    benches = []

    def make(rig=None, config=None, **parameters):
        if config:
            (tmp_path / "rig.yaml").write_text(yaml.safe_dump(config))
            parameters["config"] = tmp_path / "rig.yaml"
        benches.append(Bench(tmp_path, rig or MujocoRig(), policy=trained_run[0], **parameters))
        benches[-1].run(0.2)
        return benches[-1]

    yield make
    for bench in benches:
        bench.close()
