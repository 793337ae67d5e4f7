"""Runs on a Ray cluster. Ray is started only in network namespaces that lead nowhere."""

import importlib.util
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile

import pytest
from conftest import PROJECT
from two_ray_nodes import OWN_MACHINE

import rl_robot
from rl_robot.core.errors import InputError

SEARCH = ["env=Pendulum-v1", "method=es", "training.steps=40000", "search.population=16"]
ISOLATED = [*OWN_MACHINE, "--map-root-user"]
RAY_ENVIRONMENT = {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks up a route to the internet
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
}


def need_ray_and_namespaces():
    if not importlib.util.find_spec("ray"):
        pytest.skip("ray is not installed")
    probe = [*ISOLATED, "ip", "link", "add", "ours", "type", "veth", "peer", "name", "theirs"]
    if not shutil.which("unshare") or subprocess.run(probe).returncode:
        pytest.skip("network and process namespaces, or veth pairs, cannot be made here")


def test_two_nodes_change_nothing_even_when_one_is_killed_in_mid_generation(tmp_path):
    need_ray_and_namespaces()
    with tempfile.TemporaryDirectory() as home:  # a short path, since Ray makes sockets in it
        process = subprocess.run(
            [
                *ISOLATED,
                sys.executable,
                PROJECT / "test/two_ray_nodes.py",
                tmp_path / "ray",
                *SEARCH,
            ],
            env=os.environ | RAY_ENVIRONMENT | {"HOME": home, "RAY_TMPDIR": home},
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert process.returncode == 0, process.stderr
    seen = json.loads(process.stdout)
    assert seen["lost"] == 1
    assert 4 <= seen["answers"][0] < seen["answers"][1]
    rl_robot.train([*SEARCH, "scale.workers=1"], out=tmp_path / "alone")
    ours, alone = (tmp_path / run / "policy.safetensors" for run in ("ray", "alone"))
    assert ours.read_bytes() == alone.read_bytes()


def test_an_address_where_nothing_answers_is_refused(tmp_path):
    need_ray_and_namespaces()
    train = [
        sys.executable,
        "-m",
        "rl_robot",
        "train",
        "--env=CartPole-v1",
        "--out",
        tmp_path / "x",
    ]
    command = [*ISOLATED, *train, "--set", "scale.address=127.0.0.1:6379"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (process.returncode, (tmp_path / "x").exists()) == (2, False)
    assert "no Ray cluster answers" in process.stderr


def test_an_address_without_ray_names_the_fix(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match="pip install ray"):
        rl_robot.train([*SEARCH, "scale.address=auto"], out=tmp_path / "run")
