"""The margins, the verdict and the caveats of `rl-robot report`."""

import itertools
import math

import numpy as np
import pytest
from conftest import PROJECT
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from test_report import Page

import rl_robot
from rl_robot.cli.main import main
from rl_robot.config.loader import load_settings
from rl_robot.reports import comparison, readiness, sweeps
from rl_robot.reports.assumptions import assumed_values
from rl_robot.reports.entry import run_entry
from rl_robot.reports.margins import Point, find_margin, point_of
from rl_robot.reports.task_report import Sweep, task_report
from rl_robot.reports.verdict import disagree, judge
from rl_robot.runtime.evaluation import Score
from rl_robot.simulation.environment import ArmEnv

STORED = PROJECT / "test" / "data" / "stored"
LEFT_OUT = "no bounce, no air drag and a string that does not wrap round the cup"
SWEEP = Sweep("key", "Label", 1, (4, 6), (3, 7))


def margin_within(low, high, possible=(-math.inf, math.inf)):
    """Of a policy that always succeeds from `low` to `high`, and never elsewhere."""

    def test(value):
        assert possible[0] <= value <= possible[1]
        return point_of(value, itertools.repeat(low <= value <= high))

    return find_margin(SWEEP, test, lambda value: possible[0] <= value <= possible[1])


def flawless(episodes=100):
    successes, margins = np.ones(episodes, bool), [(SWEEP, margin_within(0, 10))]
    score = Score(episodes, 1, 1, 0)
    return readiness.Inspection(score, np.empty(0), successes, successes, {}, margins, {}, None)


def report_on(*assignments):
    return task_report(load_settings([], assignments))


@given(st.floats(-200, 5), st.floats(5, 200))
def test_a_sweep_widens_until_it_brackets_the_failure(low, high):
    margin = margin_within(low, high)
    below, above = margin.sides
    assert below.fails_at < low <= below.holds_to
    assert above.holds_to <= high < above.fails_at
    assert above.fails_at - above.holds_to <= max(0.31, (high - 6) / 4 + 0.1)
    assert margin.covers(4, 6) == (low <= 4 and high >= 6)


def test_a_sweep_says_where_its_range_ends_and_where_it_gave_up():
    below, above = margin_within(-math.inf, math.inf, possible=(0.7, math.inf)).sides
    assert below == (0.7, "range ends", None)
    assert above.ending == "not tried further"
    assert margin_within(0, 9.5, possible=(0, 9.9)).sides[1].ending == "fails"
    hopeless = margin_within(8, 9)
    assert (hopeless.points, hopeless.sides) == ([Point(5, 0, 2)], [])
    assert not hopeless.covers(4, 6)


@pytest.mark.parametrize(("rate", "holds"), [(0.99, 0.99), (0.95, 0.93), (0.6, 0.07), (0.3, 0.01)])
def test_a_point_stops_early_and_seldom_errs(rate, holds):
    trials = np.random.default_rng(0).random((2000, 20)) < rate
    points = [point_of(0, outcomes) for outcomes in trials.tolist()]
    share = np.mean([each.holds for each in points])
    assert share > holds if rate > 0.8 else share < holds
    assert np.mean([each.episodes for each in points]) < 10


@given(st.integers(0, 30), st.integers(1, 30), st.integers(0, 500))
def test_engines_disagree_by_mcnemars_test_and_five_points(only_one, only_other, both):
    counts = only_one, only_other, both
    one, other = np.repeat([True, False, True], counts), np.repeat([False, True, True], counts)
    is_significant = stats.binomtest(only_one, only_one + only_other).pvalue < 0.05
    is_large = 20 * abs(only_one - only_other) > sum(counts)
    assert disagree(one, other) == (is_significant and is_large)


@pytest.mark.parametrize(
    ("reason", "words", "flaw", "settings"),
    [
        ("success", "fewer than 95%", {"score": Score(100, 1, 0.94, 0)}, []),
        ("limits", "breaks a limit", {"score": Score(100, 1, 0.99, 1)}, []),
        ("model", "90% on the model", {"is_model_success": np.arange(100) >= 10}, []),
        ("margin", "drew for label", {"margins": [(SWEEP, margin_within(0, 5.9))]}, []),
        ("simplified", "succeeds in 30%", {"unsimplified": Score(100, 1, 0.3, 0)}, []),
        ("identification", "rl-robot identify", {}, ["rig.arm=fr3"]),
    ],
)
def test_each_flaw_alone_keeps_the_verdict_from_green(reason, words, flaw, settings):
    verdict = judge(flawless()._replace(**flaw), report_on(*settings))
    assert verdict.has_passed is False
    assert list(verdict.reasons) == [reason]
    assert words in verdict.reasons[reason]


def test_green_takes_enough_episodes_and_an_identified_arm():
    report = report_on("rig.arm.name=fr3", "rig.arm.is_identified=true")
    assert judge(flawless(50), report).has_passed
    assert judge(flawless(49), report).has_passed is None


def test_weak_motors_that_only_pybullet_knows_are_a_disagreement(trained_run):
    stored = rl_robot.load_policy(trained_run[0])
    rig = stored.rig.changed({"rig.arm.max_effort": [1] * 7, "episode.duration": 3.5})
    found = readiness.inspect(stored.policy, rig, 8, 1, 0)
    assert found.is_model_success.sum() >= 7
    assert {"success", "model", "margin"} <= judge(found, task_report(rig.settings)).reasons.keys()


def test_swept_servos_are_springs_of_which_the_controller_knows_nothing(rig):
    softness, steps = 0.004, 25
    sweep = sweeps.sweeps_of(rig)[-1]
    soft = rig.changed(sweep.changes_at(softness))

    def swayed(actual):
        with ArmEnv(rig, actual=actual) as environment:
            environment.reset(seed=0)
            joints = []
            for step in range(steps):
                environment.step(np.full(3, 0.2 * np.sin(step / 4)))
                joints.append(environment.world.joint_positions() - rig.home)
            assert not environment.attempt.controller.deflection.any()
        return np.array(joints)

    stiff, bent = swayed(rig), swayed(soft)
    # A mass on a PD servo whose damping acts on the error.
    frequency = softness**-0.5
    gains = [2 * sweeps.DAMPING_RATIO * frequency, frequency**2]
    times = rig.period * np.arange(steps)
    expected = np.transpose([signal.lsim((gains, [1, *gains]), each, times)[1] for each in stiff.T])
    assert np.abs(bent - expected).max() < 0.15 * np.abs(bent - stiff).max()

    # A soft arm's own sweep scales its springs, and so arrives at the same servos.
    doubled = soft.changed(sweeps.sweeps_of(soft)[-1].changes_at(2)).record.softness
    direct = rig.changed(sweep.changes_at(2 * softness)).record.softness
    for name in "frequency", "damping", "compliance":
        assert doubled[name] == pytest.approx(direct[name])


def test_a_stored_run_says_what_it_left_out_and_how_it_does_with_that(tmp_path, monkeypatch):
    monkeypatch.setattr("rl_robot.reports.run_report.LONGEST_FILM", 0.1)
    folder = STORED / "0.1.0" / "run"
    (run,) = rl_robot.report(folder, tmp_path / "page.html", episodes=1)["runs"]
    assert f"Trained and tested with {LEFT_OUT}." in run["verdict"]
    assert LEFT_OUT in Page(tmp_path / "page.html").text
    assert run["assumed"]["rig.restitution"] == run["assumed"]["rig.ball_drag"] == 0
    assert run["margins"]["rig.restitution"]["trained"] == [0, 0]
    assert run["test"] == rl_robot.evaluate(folder, episodes=1)

    changes, test = run["unsimplified"].values()
    restored = assumed_values(rl_robot.load_policy(folder).rig.changed(changes).settings)
    assert restored == assumed_values(load_settings())
    score = rl_robot.evaluate(folder, changes, episodes=1)
    assert score == test | {"caveat": f"Trained with {LEFT_OUT}."}


def test_a_policy_of_0_2_0_is_evaluated_on_its_own_task_and_says_so():
    score = rl_robot.evaluate(STORED / "0.2.0" / "policies" / "mlp.safetensors", episodes=1)
    assert score["caveat"] == f"Trained and tested with {LEFT_OUT}."


def test_a_still_ball_is_named_beside_every_figure(trained_run, tmp_path, capsys, monkeypatch):
    def printed(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    monkeypatch.setattr("rl_robot.reports.run_report.LONGEST_FILM", 0.1)
    monkeypatch.setattr("rl_robot.reports.entry.CHANCE_EPISODES", 1)
    monkeypatch.setattr(
        comparison, "map_on_workers", lambda _, payloads, __: enumerate(map(run_entry, payloads))
    )
    keys = "method=td3", "training.evaluation_episodes=1", "training.gif=false"
    quick = ["--steps=10", *(f"--set={key}" for key in keys)]
    run, once, both = tmp_path / "run", "--episodes=1", "Trained and tested with a still ball."
    assert both in printed("train", *quick, "--set=episode.start_angle=0", "--out", run)
    assert both in printed("evaluate", run, once)
    assert both in printed("report", run, once)
    moving = printed("evaluate", run, once, "--set=episode.start_angle=0.1")
    assert "Trained with a still ball." in moving
    assert "still" not in printed("evaluate", trained_run[0], once)
    eased = printed("evaluate", trained_run[0], once, "--set=episode.start_angle=0")
    assert "Tested with a still ball." in eased
    vary = "--vary=episode.start_angle=0,0.1", "--seeds=1", "--out", tmp_path / "both"
    lines = printed("compare", *quick, once, *vary).splitlines()
    assert [line.split()[0] for line in lines if both in line] == ["episode.start_angle=0"]
    assert both in Page(tmp_path / "both" / "comparison.html").text
