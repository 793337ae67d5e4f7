"""The example task, the page that teaches it, and what a task's author is told about a slip."""

import inspect
import json
import math
import re
import sys

import numpy as np
import pytest
from conftest import PROJECT, make_rig

from rl_robot import InputError, task_api
from rl_robot.cli.main import main
from rl_robot.core.compiled import new_record
from rl_robot.planning.model import roll_out
from rl_robot.simulation.attempt import attempt_layout, witness
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.task_api import RigSettings, TaskSettings, helper
from rl_robot.tasks import hooks, registry

sys.path.append(str(PROJECT / "examples" / "catching"))
from catching.task import Catch


@pytest.fixture
def install(monkeypatch):
    """Makes `mine` a task with these members in place of the example's."""

    def install(**members):
        task = type("Mine", (Catch,), members) if members else Catch
        monkeypatch.setattr(registry, "load_plugin", lambda *_: task)

    return install


def doctor(capsys):
    status = main(["doctor", "--task", "mine", "--json"])
    return status, {each["check"]: each for each in json.loads(capsys.readouterr().out)["findings"]}


def plain(value):
    return 2 * value


@helper
def allocates(ball):
    return np.array([1.0, ball.mass])[1]  # slip


def with_list(rig, ball, tool):
    values = [ball.mass, 1.0]  # slip
    return (values[0],)


def with_array(rig, ball, tool):
    return (allocates(ball),)


def with_array_arithmetic(rig, ball, tool):
    return ((ball.position - rig.home)[0],)  # slip


def with_plain_function(rig, ball, tool):
    return (plain(ball.mass),)  # slip


def with_integer(rig, ball, tool):  # slip
    return ball.mass, 0


def with_bare_number(rig, ball, tool):  # slip
    return ball.mass


def with_misspelt_field(rig, ball, tool):
    return (rig.cup_radus,)  # slip


def with_misspelt_field_on_a_branch(rig, ball, tool):
    if ball.mass > 1:
        ball.is_lst = True  # slip
    return (1.0,)


def with_bad_index(rig, ball, tool):
    ball.position[3] = 0.0  # slip
    return (1.0,)


def with_nan(rig, ball, tool):  # slip
    return (ball.impulse / ball.impulse,)


@pytest.mark.parametrize(
    ("costs", "reason"),
    [
        (with_list, "cannot make a list or an array"),
        (with_array, "cannot make a list or an array"),
        (with_array_arithmetic, "cannot make a list or an array"),
        (with_plain_function, "plain is a plain function. Mark it with @helper"),
        (with_integer, "floats only"),
        (with_bare_number, r"\(x,\) for x"),
        (with_misspelt_field, "no field cup_radus"),
        (with_misspelt_field_on_a_branch, "no field is_lst"),
        (with_bad_index, "index 3 is out of bounds"),
        (with_nan, "not finite"),
    ],
)
def test_a_slip_in_a_kernel_is_named_with_its_line(install, costs, reason):
    install(costs=staticmethod(costs))
    with pytest.raises(InputError, match=reason) as raised:
        make_rig("task=mine")
    lines, first = inspect.getsourcelines(allocates if costs is with_array else costs)
    line = first + next(index for index, text in enumerate(lines) if "# slip" in text)
    assert str(raised.value).startswith(f"Mine.costs ({__file__}, line {line}): ")
    assert len(str(raised.value)) < len(__file__) + 130


class ClashingRig(RigSettings):
    period: float = 0.3


class ClashingSettings(TaskSettings):
    rig: ClashingRig


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"moves": "xw"}, "`moves` is 'xw'"),
        ({"tilts": "z"}, "`tilts` is 'z'"),
        ({"wait": (1, 0)}, "`wait`"),
        ({"wait": 0.3}, "`wait`"),
        ({"tool": lambda _: task_api.ToolShape(task_api.disc(1, 1), 1)}, "a list of parts"),
        ({"schema": TaskSettings}, "no key cup_radius. Name your own in `schema`"),
        ({"features": {"ball_offset": 3}}, "the name ball_offset is taken"),
        ({"referee_fields": {"time": int}}, "the name time is taken"),
        ({"state": {"spin": 2}}, "the name spin is taken"),
        ({"schema": ClashingSettings}, "the name period is taken"),
        ({"features": {"aim": 2}}, "returns 3 numbers, but `features` declares 2"),
        ({"costs": lambda self, rig, ball, tool: ()}, r"@staticmethod of \(rig, ball, tool\)"),
        ({"draw": lambda *_: {"position": (0, 0, 1), "speed": 1}}, "no field speed"),
        ({"draw": lambda *_: {"position": (0, 1)}}, "position as 3 finite numbers"),
        ({"draw": lambda *_: {}}, "position as 3 finite numbers"),
        ({"tool": lambda self: self.settings.rig.size}, r"Mine\.tool .*size"),
    ],
)
def test_a_wrong_declaration_is_named(install, members, reason):
    install(**members)
    with pytest.raises(InputError, match=reason):
        make_rig("task=mine")


def no_costs(rig, ball, tool):
    return ()


def test_another_function_of_the_same_module_gets_its_own_kernels():
    first, second = (
        hooks.bind(type("Mine", (Catch,), {"costs": staticmethod(costs)}), [])
        for costs in (no_costs, with_integer)
    )
    assert first != second


def test_a_task_without_a_goal_is_refused(install):
    install(costs=staticmethod(no_costs), plans_once=True)
    with pytest.raises(InputError, match="no goal"):
        make_rig("task=mine")


def test_the_judge_is_not_called_once_the_episode_is_over(install):
    install()
    rig = make_rig("task=mine")
    attempt = new_record(attempt_layout(rig.layouts))
    attempt.sensor.next_stamp = math.inf
    attempt.referee.is_over = attempt.referee.is_success = True
    witness(attempt, rig.record, 1.0, 0.004, rig.home_tool)  # the ball is far from the cup
    assert attempt.referee.is_success


def test_train_says_what_the_doctor_says(install, capsys, tmp_path):
    install(costs=staticmethod(with_plain_function))
    status, found = doctor(capsys)
    assert (status, found["task"]["fix"]) == (1, "Mark it with @helper.")
    assert main(["train", "--task", "mine", "--out", str(tmp_path / "run")]) == 2
    assert found["task"]["message"] in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_the_doctor_passes_the_example_and_sees_a_wrong_model(install, capsys, monkeypatch):
    install()
    status, found = doctor(capsys)
    assert status == 0
    assert [found[check]["level"] for check in ("task", "values", "model")] == ["ok"] * 3
    # PyBullet's ball now falls as on the moon, and the model's does not.
    monkeypatch.setattr("rl_robot.simulation.bullet.GRAVITY", 1.6)
    assert doctor(capsys)[1]["model"]["level"] == "warning"


def test_the_throws_are_as_described(install):
    install()
    rig, random = make_rig("task=mine"), np.random.default_rng(0)
    balls = rig.draw_balls(lambda low, high: random.uniform(low, high, 2000), False)
    start, velocity = balls["position"] - rig.home_pose.tool, balls["velocity"]
    times = (velocity[:, 2] + np.sqrt(velocity[:, 2] ** 2 + 2 * 9.81 * start[:, 2])) / 9.81
    misses = np.hypot(*(start + times[:, None] * velocity)[:, :2].T)
    for values, ends in (np.hypot(*start[:, :2].T), (1.5, 2)), (times, (0.9, 1.1)):
        assert (values.min(), values.max()) == pytest.approx(ends, abs=0.005)
    assert misses.max() == pytest.approx(0.2, abs=0.001)
    assert np.median(misses) == pytest.approx(0.2 / math.sqrt(2), abs=0.005)  # even over the disc


def test_a_single_plan_begins_when_the_ball_has_left(install):
    install()
    rig = make_rig("task=mine")
    rig.task.plans_once = True
    conditions = draw_conditions(rig, np.random.default_rng(0), 8)
    cut, whole = (
        roll_out(rig, conditions, lambda *_: np.zeros(3), is_whole=each) for each in (False, True)
    )
    first = whole.is_acting.argmax(axis=0)
    assert (first * rig.period > conditions["wait"]).all()
    assert np.array_equal(cut.observations[0], whole.observations[first, range(8)])
    assert np.array_equal(cut.lengths, whole.lengths - first)


def test_the_page_shows_the_example_and_every_name():
    page = (PROJECT / "docs" / "writing-a-task.md").read_text()
    source = inspect.getsource(inspect.getmodule(Catch))
    excerpts = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    assert excerpts
    assert all(excerpt in source for excerpt in excerpts)
    assert len(source.splitlines()) <= 200
    assert re.findall(r"^from (rl_robot\S*)", source, re.MULTILINE) == ["rl_robot.task_api"]
    for name in *vars(task_api), *vars(task_api.ArmTask):
        assert name.startswith("_") or re.search(rf"[`@(]{name}\b|\b{name}\(", page), name
