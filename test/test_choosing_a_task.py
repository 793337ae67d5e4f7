"""`task` as a setting, an option and a Gymnasium id."""

import json

import pytest
from conftest import PROJECT

import rl_robot
from rl_robot.cli.main import make_parser
from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.methods.registry import METHODS

JUGGLE, JUGGLE_ID = "paddle-juggle", "rl_robot/PaddleJuggle-v0"
QUICK = {"training.gif": False, "training.evaluation_episodes": 1}
OLD_RUN = PROJECT / "test" / "data" / "stored" / "0.1.0" / "run"


def printed(capsys, *arguments):
    options = make_parser().parse_args([*map(str, arguments), "--json"])
    assert options.command(options) == 0
    return json.loads(capsys.readouterr().out)


def test_tasks_are_listed(capsys):
    tasks = printed(capsys, "tasks")
    assert [each["name"] for each in tasks[:2]] == ["ball-in-cup", JUGGLE]
    assert tasks == rl_robot.list_tasks()


@pytest.mark.parametrize(
    "content",
    [f"task: {JUGGLE}", f"env: {JUGGLE_ID}", f"/**: {{ros__parameters: {{task: {JUGGLE}}}}}"],
)
def test_each_spelling_chooses_the_tasks_keys_and_defaults(tmp_path, content):
    (tmp_path / "mine.yaml").write_text(content)
    settings = load_settings([tmp_path / "mine.yaml"], ["rig.paddle_radius=0.1"])
    assert (settings.task, settings.env, settings.method) == (JUGGLE, None, "guided")
    assert (settings.rig.paddle_radius, settings.rig.ball_mass) == (0.1, 0.0027)


@pytest.mark.parametrize("method", METHODS)
def test_a_methods_defaults_fit_every_task(method):
    demos = ["demos=folder"] * (METHODS[method].demos == "needed")
    assert load_settings([], [f"task={JUGGLE}", f"method={method}", *demos]).task == JUGGLE


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"task": "juggle"}, "task: no arm task is called 'juggle'; choose from ball-in-cup, pad"),
        ({"settings": ["rig.paddle_radius=0.1"]}, f"key of {JUGGLE}, and the task is ball-in-cup"),
        ({"task": JUGGLE, "settings": ["reward.catch=1"]}, "reward.catch: this is a key of ball"),
        ({"task": JUGGLE, "settings": ["rig.padle_radius=1"]}, "the nearest is rig.paddle_radius"),
        ({"task": "ball-in-cup", "env": "Pendulum-v1"}, "does not go with env Pendulum-v1"),
        ({"task": "ball-in-cup", "env": JUGGLE_ID}, f"does not go with env {JUGGLE_ID}"),
        ({"settings": {"task": JUGGLE, "env": "Pendulum-v1"}}, "does not go with env"),
        ({"task": JUGGLE, "resume": OLD_RUN}, f"is for ball-in-cup, not {JUGGLE}"),
    ],
)
def test_a_wrong_choice_is_named(arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        rl_robot.train(**arguments)


def test_a_run_keeps_its_task(tmp_path, capsys):
    run, sets = tmp_path / "run", [f"--set={key}={value}" for key, value in QUICK.items()]
    train = "train", "--task", JUGGLE, "--method=td3", "--steps=0"
    assert printed(capsys, *train, *sets, "--out", run)["task"] == JUGGLE
    assert rl_robot.train(resume=run, steps=20)["steps"] == 20
    score = printed(capsys, "evaluate", run, "--episodes=1")
    assert score.keys() == {"episodes", "mean_return", "success_rate", "limit_violations"}

    (other := tmp_path / "other.yaml").write_text("task: ball-in-cup")
    with pytest.raises(InputError, match=rf"other\.yaml: task: .* for {JUGGLE}, not ball-in-cup"):
        rl_robot.evaluate(run, config=other)
