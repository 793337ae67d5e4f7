"""A run survives whatever ends it, and then ends as an unbroken one would."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import rl_robot

import rl_robot as api
from rl_robot.core.errors import InputError
from rl_robot.core.packing import pack
from rl_robot.methods.registry import METHODS
from rl_robot.runtime.run_folder import read_curve

SHORT = {
    "training.checkpoint_interval": 0,
    "training.gif": False,
    "training.evaluation_episodes": 2,
    "training.evaluation_interval": 300,
    "training.steps": 1200,
    "scale.workers": 1,
}
LEARNER = {"learner.warm_up_steps": 200, "learner.updates_per_step": 0.05, "learner.batch_size": 32}
ON_RIG = {"training.round_episodes": 1, "imitation.updates": 100, "gps.guiding_episodes": 8}
ON_RIG |= {"gps.adaptive_episodes": 4, "guided.rounds": 0, "guided.imitation_updates": 20}
IN_GYM = {"env": "Pendulum-v1", "gym.arguments.max_episode_steps": 10, "training.round_steps": 150}


class Interruption(BaseException):
    pass


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    return api.generate_demos(tmp_path_factory.mktemp("demos"), episodes=4, failures=0.5)["out"]


def small_run(method, demos):
    entry = METHODS[method]
    settings = SHORT | LEARNER | {"method": method} | (ON_RIG if entry.needs_rig else IN_GYM)
    if method == "offline":
        settings |= {"imitation.updates": 60}
    if "search" in entry.location:
        settings |= {"training.steps": 12_000, "training.evaluation_interval": 3000}
    return settings | ({"demos": demos} if entry.demos == "needed" else {})


def interrupt_after(count):
    seen = []

    def report(progress):
        seen.append(progress)
        if sum(each.is_settled for each in seen) == count:
            raise Interruption

    return report


def stored(run):
    return (Path(run) / "policy.safetensors").read_bytes()


def without_times(run):
    return [{k: v for k, v in each.items() if "seconds" not in k} for each in read_curve(run)]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ends_as_if_unbroken(method, demos, tmp_path, monkeypatch):
    monkeypatch.setattr("rl_robot.methods.imitation.offline.STAGE_UPDATES", 10)
    monkeypatch.setattr("rl_robot.methods.actor_critic.refinement.CRITIC_HEAD_START", 10)
    settings, whole, broken = small_run(method, demos), tmp_path / "whole", tmp_path / "broken"
    summary = api.train(settings, out=whole)
    with pytest.raises(Interruption):
        api.train(settings, out=broken, report=interrupt_after(1 if method == "bc" else 4))
    assert (broken / "checkpoint" / "trainer.safetensors").exists()
    later = []
    assert api.train(resume=broken, report=later.append)["steps"] == summary["steps"]
    assert stored(broken) == stored(whole)
    assert without_times(broken) == without_times(whole)
    assert all(each.done > 200 for each in later if each.phase == "exploration")  # no new start


@pytest.fixture
def capped(tmp_path):
    api.train(small_run("q-learning", None), out=tmp_path / "run")
    return tmp_path / "run"


def test_a_capped_run_goes_further_but_keeps_its_other_settings(capped):
    assert api.train(resume=capped, steps=2000)["steps"] == 2000
    with pytest.raises(InputError, match="seed: a resumed run keeps"):
        api.train(resume=capped, seed=5)


@pytest.mark.parametrize(
    ("name", "damage", "complaint"),
    [
        ("checkpoint/trainer.safetensors", lambda data: data[:-9], "cut short"),
        ("checkpoint/trainer.safetensors", lambda data: pack({}, {}), "another kind"),
        (
            "checkpoint/trainer.safetensors",
            lambda data: data.replace(b'"version": 2', b'"version": 3'),
            "newer",
        ),
        ("run.json", lambda data: data[:-9], "cut short"),
        ("run.json", lambda data: b"[1]", "another kind"),
        ("run.json", lambda data: data.replace(b'_version": 1', b'_version": 2'), "newer"),
        ("run.json", lambda data: data + b" " * 2**22, "over the limit"),
    ],
)
def test_a_damaged_run_is_refused_and_left_alone(capped, name, damage, complaint):
    (capped / name).write_bytes(damage((capped / name).read_bytes()))
    before = stored(capped)
    with pytest.raises(InputError, match=complaint):
        api.train(resume=capped, steps=2000)
    assert stored(capped) == before


def test_a_restart_without_a_checkpoint_never_loses_the_policy(capped):
    (capped / "checkpoint" / "trainer.safetensors").unlink()
    before = stored(capped)
    with pytest.raises(Interruption):
        api.train(resume=capped, report=interrupt_after(4))
    assert stored(capped) == before


@pytest.mark.parametrize("writes", [2, 5, 9, 10, 11, 12])
def test_a_full_disk_leaves_a_run_that_resumes(capped, tmp_path, monkeypatch, writes):
    real_write, count = Path.write_bytes, iter(range(99))

    def write_half(path, data):
        if next(count) < writes:
            return real_write(path, data)
        real_write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patches:
        patches.setattr(Path, "write_bytes", write_half)
        with pytest.raises(OSError, match="No space"):
            api.train(small_run("q-learning", None), out=tmp_path / "full")
    api.train(resume=tmp_path / "full")
    assert stored(tmp_path / "full") == stored(capped)


def test_kill_9_and_a_second_process(tmp_path):
    settings = SHORT | IN_GYM | {"method": "q-learning", "training.steps": 6000}
    api.train(settings | {"training.checkpoint_interval": 99}, out=tmp_path / "whole")
    run, sets = tmp_path / "run", [f"--set={key}={value}" for key, value in settings.items()]
    command = [sys.executable, "-m", "rl_robot", "train", *sets, f"--out={run}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "steps 900," in line)
        process.send_signal(signal.SIGSTOP)
        refused = rl_robot("train", "--resume", run)
        process.kill()
    assert (refused.returncode, "another process" in refused.stderr) == (2, True)
    assert json.loads(rl_robot("train", "--resume", run, "--json").stdout)["steps"] == 6000
    assert stored(run) == stored(tmp_path / "whole")
