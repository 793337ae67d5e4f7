"""The trainer's decisions, with scripted actors."""

import numpy as np
import pytest

from rl_robot.config.settings import Settings
from rl_robot.methods.actor_critic import refinement
from rl_robot.methods.guided.guided import Guided
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Outcome
from rl_robot.runtime.trainer import Trainer


class ScriptedActors:
    """Episodes last 200 steps. The nth evaluated policy catches as the nth entry says."""

    def __init__(self, catches, violations=0):
        self.catches, self.violations, self.evaluated, self.seeds = catches, violations, [], []

    def submit(self, job):
        self.job = job
        self.seeds += job.seeds
        if not job.exploration and job.policy not in self.evaluated:
            self.evaluated.append(job.policy)

    def collect(self):
        is_caught = not self.job.exploration and self.catches[len(self.evaluated) - 1]
        outcome = Outcome(
            min(200, self.job.step_limit or 200), float(is_caught), is_caught, self.violations
        )
        return [outcome] * len(self.job.seeds)


def train(rig, actors, **training):
    training = {"evaluation_interval": 1600, "patience": 4800} | training
    trainer = Trainer(
        Settings(method="td3", training=training), RigProblem(rig), actors, replay=None
    )
    list(trainer.run())
    return trainer


def test_stops_at_the_first_evaluation_that_passes(rig):
    actors = ScriptedActors([False, True])
    trainer = train(rig, actors)
    assert (trainer.has_learned, trainer.steps) == (True, 3200)
    assert trainer.evaluation_steps == (10 + 50) * 200  # the first was cut short
    assert len(set(actors.seeds)) == len(actors.seeds)


def test_keeps_the_best_policy_and_never_passes_with_violations(rig):
    actors = ScriptedActors([False, True, False], violations=1)
    trainer = train(rig, actors)
    assert not trainer.has_learned
    assert trainer.best[0] is actors.evaluated[1]


@pytest.mark.parametrize("cap", [0, 1, 1750])
def test_the_step_cap_is_exact(rig, cap):
    trainer = train(rig, ScriptedActors([False] * 9), steps=cap)
    assert trainer.steps == cap
    assert trainer.best is not None


@pytest.mark.parametrize("has_critic", [True, False])
def test_only_the_critic_changes_the_guided_policy(rig, has_critic, monkeypatch):
    monkeypatch.setattr(refinement, "CRITIC_HEAD_START", 6)
    settings = Settings(
        guided={"rounds": 0, "critic_gradients": has_critic}, learner={"warm_up_steps": 1}
    )
    method = Guided(settings, RigProblem(rig), np.random.default_rng(0))
    replay = make_replay(settings)
    list(method.prepare(replay))
    before = method.policy().parameters
    assert len(replay) > 1000  # the optimiser's episodes
    method.learn(replay, steps=20)
    assert (method.policy().parameters == before).all()
    method.learn(replay, steps=80)
    assert (method.policy().parameters != before).any() == has_critic
