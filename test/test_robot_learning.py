"""The training nodes with robot:=real, against MuJoCo on a stepped clock."""

import json
import re

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

from driver_bench import LearningBench
from mujoco_recordings import MisjudgedRig
from mujoco_rig import MujocoRig
from sensor_msgs.msg import Joy

from rl_robot.adaptation.robot_trainer import RobotTrainer
from rl_robot.config.loader import load_settings
from rl_robot.policies.policy_file import read_policy
from rl_robot.recordings.bag import read_bag
from rl_robot.recordings.conversion import convert
from rl_robot.replay.buffer import make_replay
from rl_robot.runtime.actor import Job
from rl_robot.runtime.evaluation import Score


@pytest.fixture
def make_bench(trained_run, tmp_path):
    benches = []

    def make(rig=None, **bounds):
        config = {"robot": bounds, "training": {"gif": False, "evaluation_episodes": 10}}
        config |= {"recorder.gamepad.topic": "joy"} if bounds.get("dead_man") else {}
        (tmp_path / "rig.yaml").write_text(yaml.safe_dump(config))
        parameters = {"policy": trained_run[0], "config": tmp_path / "rig.yaml"}
        benches.append(LearningBench(tmp_path, rig or MujocoRig(), **parameters))
        return benches[-1]

    yield make
    for bench in benches:
        bench.close()


def gamepad(*, is_held, stick=0.0):
    return Joy(axes=[stick, 0.0, 0.0, 0.0], buttons=[0] * 9 + [int(is_held)])


def run_until(bench, state):
    assert bench.run(120, lambda: bench.status["state"] == state), bench.log()


def stays_still(bench):
    """Through the time in which the next policy arrives."""
    bench.run(0.8)
    messages = bench.rig.controller.messages
    bench.wait_for(lambda: bench.log().count("The next policy is ready") == 2, 90)
    bench.run(3)
    return bench.rig.controller.messages == messages


def test_learns_within_its_budget_and_only_when_asked(make_bench):
    arm = MisjudgedRig(3)
    bench = make_bench(arm, attempts=2)
    bench.wait_for(lambda: "the first policy" in bench.log(), 60)
    bench.run(2)
    assert arm.controller.messages == 0
    bench.learn()
    assert [each.wait(60) for each in (bench.process, bench.trainer, bench.replay)] == [0, 0, 0]
    assert re.findall(r"Result: (\w+)", bench.log()) == ["miss", "catch"], bench.log()
    assert (arm.catches, arm.controller.violations()) == (1, 0)
    summary = json.loads((bench.out / "run.json").read_text())
    assert (summary["episodes"], summary["status"], len(list(bench.bags.iterdir()))) == (
        2,
        "capped",
        2,
    )
    assert read_policy(bench.out).rig.settings.rig.string_length == pytest.approx(0.34, abs=0.002)
    assert load_settings([bench.out / "identified.yaml"]).rig.arm.softness.frequency


def test_each_fault_pauses_and_repeated_faults_end_the_run(make_bench):
    bench = make_bench(max_faults=2)
    bench.call("start")
    run_until(bench, "swinging")
    bench.run(0.8)
    bench.rig.is_stopped = True
    run_until(bench, "fault")
    bench.rig.is_stopped = False  # as when the robot's own stop is released
    assert stays_still(bench)
    bench.edit_joints = lambda _: None
    bench.run(0.3)
    assert not bench.call("start").success
    assert [each.wait(60) for each in (bench.process, bench.trainer)] == [1, 1]
    assert "2 faults in a row" in bench.log()
    assert read_policy(bench.out)


def test_the_dead_man_button_and_a_take_over(make_bench):
    bench = make_bench(dead_man=True)
    bench.joy, controller = gamepad(is_held=False), bench.rig.controller
    bench.call("start")
    run_until(bench, "paused")
    bench.run(1)
    assert controller.messages == 0
    bench.joy = gamepad(is_held=True)
    run_until(bench, "swinging")
    bench.run(0.5)
    bench.joy = gamepad(is_held=True, stick=1.0)
    bench.run(1.2)
    speed = bench.rig.joints[1][0]  # the stick asks for 0.25 m/s along y
    assert 0.3 < speed < 0.8
    bench.joy, released_at = gamepad(is_held=False, stick=1.0), bench.rig.time
    run_until(bench, "idle")
    bench.joy = gamepad(is_held=True)
    assert stays_still(bench)
    assert (controller.last_motion() < released_at + 0.4, controller.violations()) == (True, 0)

    recording, settings = read_bag(next(bench.bags.iterdir()))
    rig = read_policy(bench.out).rig.changed({"rig.string_length": settings.rig.string_length})
    (stored,) = convert(recording, rig)[0]
    assert stored.observations[80, 3] * rig.record.limits.velocity[0] == pytest.approx(
        speed, abs=0.1
    )
    assert np.abs(stored.actions[60:80]).max() < 0.15  # a steady glide, and not the policy's swing


def test_a_stop_between_attempts_holds(make_bench):
    bench = make_bench()
    bench.call("start")
    run_until(bench, "swinging")
    run_until(bench, "learning")
    assert bench.call("stop").success
    assert stays_still(bench)


class Missing:
    """Actors whose every attempt is a real-looking miss."""

    def __init__(self, trainer_of, replay):
        self.trainer_of, self.replay, self.jobs = trainer_of, replay, []

    def submit(self, job):
        self.jobs.append(job)

    def collect(self):
        self.replay.add(self.trainer_of()._simulate(Job(self.jobs[-1].policy, [len(self.jobs)])))
        return [self.replay.newest()[0].outcome._replace(is_success=False)]


def missing_run(trained_run, tmp_path, monkeypatch, *changes):
    settings = load_settings([], ["robot.attempts=2", "training.evaluation_episodes=10", *changes])
    stored, replay = read_policy(trained_run[0]), make_replay(settings)
    policy, rig = stored.policy, stored.rig
    actors = Missing(lambda: trainer, replay)
    trainer = RobotTrainer(settings, rig, policy, tmp_path, actors, replay)
    monkeypatch.setattr(trainer, "_refit", lambda: None)
    return trainer, actors.jobs, policy


def test_weights_that_fail_in_simulation_never_reach_the_arm(trained_run, tmp_path, monkeypatch):
    trainer, jobs, policy = missing_run(trained_run, tmp_path, monkeypatch)
    monkeypatch.setattr(
        trainer, "_score", lambda each: Score(10, 0, 0.9 if each is policy else 0.8, 0)
    )
    assert sum("failed" in each.activity for each in filter(None, trainer.run())) == 2
    assert [job.policy for job in jobs] + [trainer.best[0]] == [policy] * 3


def test_the_critic_learns_from_misses_that_the_model_does_not_explain(
    trained_run, tmp_path, monkeypatch
):
    monkeypatch.setattr("rl_robot.methods.actor_critic.refinement.CRITIC_HEAD_START", 50)
    trainer, jobs, policy = missing_run(
        trained_run, tmp_path, monkeypatch, "robot.critic_updates=10"
    )
    list(trainer.run())
    assert [job.exploration.scale for job in jobs] == [0, 0.03]
    assert 0 < np.abs(jobs[1].policy.parameters - policy.parameters).max() < 0.01


def test_a_killed_run_keeps_its_attempts_and_its_budget(make_bench):
    first = make_bench(MujocoRig(length=0.44), attempts=2)
    first.call("start")
    assert first.run(60, lambda: "on the robot: attempt 1" in first.log()), first.log()
    first.trainer.kill()
    first.process.kill()
    second = make_bench(MujocoRig(1, length=0.44), attempts=2)
    second.wait_for(lambda: "The next policy is ready" in second.log(), 90)
    second.run(1)
    assert second.rig.controller.messages == 0  # it waits to be asked again
    second.learn()
    assert second.trainer.wait(60) == 0
    summary = json.loads((second.out / "run.json").read_text())
    assert (summary["episodes"], len(list(second.bags.iterdir()))) == (2, 2)
    assert read_policy(second.out).rig.settings.rig.string_length == pytest.approx(0.44, abs=0.002)
