"""A real arm gets only policies that catch in PyBullet."""

from contextlib import closing

import numpy as np
import pytest

from rl_robot.adaptation.robot_trainer import RobotTrainer
from rl_robot.config.loader import load_settings
from rl_robot.core.errors import LearningError
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.policies.policy_file import read_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.replay.buffer import make_replay
from rl_robot.runtime.actor import Actor, Job
from rl_robot.runtime.evaluation import Score


class SwingError(Exception):
    """Holds the job that reached the arm."""


class Arm:
    def submit(self, job):
        raise SwingError(job)


def trainer_for(trained_run, folder, *assignments):
    stored = read_policy(trained_run[0])
    settings = load_settings([], ["training.evaluation_episodes=10", *assignments])
    rig = rig_for_policy(stored.rig, settings.task_settings)
    return RobotTrainer(settings, rig, stored.policy, folder, Arm(), make_replay(settings)), rig


def catch_rate(policy, rig):
    with closing(RigProblem(rig).make_environment()) as environment:
        episodes = [Actor(environment).run(Job(policy, [seed]), seed) for seed in range(10)]
    return np.mean([episode.is_success for episode in episodes])


def test_a_policy_that_misses_is_trained_before_the_first_swing(trained_run, tmp_path):
    (trainer, rig), told = trainer_for(trained_run, tmp_path, "rig.string_length=0.24"), []
    assert catch_rate(read_policy(trained_run[0]).policy, rig) < 0.5
    with pytest.raises(SwingError) as swing:
        told.extend(progress.milestone for progress in trainer.run())
    assert catch_rate(swing.value.args[0].policy, rig) >= 0.9
    assert any("falls short" in line for line in told)


def test_the_arm_does_not_swing_if_every_policy_breaks_a_limit(trained_run, tmp_path, monkeypatch):
    monkeypatch.setattr(Score, "of", lambda outcomes: Score(len(outcomes), 1.0, 1.0, 1))
    monkeypatch.setattr("rl_robot.methods.guided.guided.Guided.prepare", lambda *_: iter(()))
    policy = read_policy(trained_run[0]).policy
    monkeypatch.setattr("rl_robot.methods.guided.guided.Guided.policy", lambda _: policy)
    monkeypatch.setattr("rl_robot.runtime.trainer.Trainer._is_spent", lambda _: True)
    with pytest.raises(LearningError, match="does not move"):
        list(trainer_for(trained_run, tmp_path)[0].run())
