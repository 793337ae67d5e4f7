"""What the `gym` settings do to a task, against the bare task."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rl_robot
from rl_robot.core.errors import InputError
from rl_robot.problems.gym_problem import FlatEnvironment
from rl_robot.problems.settings import GymSettings


def test_actions_are_scaled_and_repeated_and_late_rewards_are_all_paid():
    bare, wrapped = (gymnasium.make("Pendulum-v1", max_episode_steps=14) for _ in range(2))
    flat = FlatEnvironment(wrapped, GymSettings(action_repeat=2, reward_delay=3, hidden=[2]))
    bare.reset(seed=0)
    flat.reset(seed=0)
    theirs = [bare.step(np.float32([1.0])) for _ in range(14)]
    ours = [flat.step(np.float32([0.5])) for _ in range(7)]
    first, second, rest = (sum(step[1] for step in theirs[at : at + 6]) for at in (0, 6, 12))
    assert [step[1] for step in ours] == pytest.approx([0, 0, first, 0, 0, second, rest])
    assert ours[-1][0] == pytest.approx(theirs[-1][0][:2])
    assert [step[3] for step in ours] == [False] * 6 + [True]


@pytest.mark.parametrize(
    "actions",
    [spaces.Box(0, 5, (1,), int), spaces.Box(-np.inf, np.inf, (1,)), spaces.MultiBinary(2)],
)
def test_actions_that_no_policy_gives_are_refused(actions):
    task = gymnasium.make("Pendulum-v1")
    task.action_space = actions
    with pytest.raises(InputError, match="Discrete, or a bounded float Box"):
        FlatEnvironment(task, GymSettings())


def test_only_exploring_episodes_are_cut_short(tmp_path):
    settings = {"training": {"exploring_steps": 20, "evaluation_episodes": 2}}
    run = rl_robot.train(settings, env="Pendulum-v1", method="td3", steps=400, out=tmp_path)
    assert (run["steps"], run["episodes"], run["evaluation_steps"]) == (400, 20, 400)
