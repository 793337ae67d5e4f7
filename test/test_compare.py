"""`rl-robot compare`: its statistics against independent answers, and whole small comparisons."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from conftest import rl_robot as command
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rl_robot
from rl_robot import InputError
from rl_robot.cli.main import main
from rl_robot.reports import comparison, curves, entry
from rl_robot.reports.entry import run_entry
from rl_robot.reports.standings import standings
from rl_robot.reports.tables import comparison_tables
from rl_robot.reports.variants import make_variants

MARKUP = "<b>$x$ & [red]"
PLAN = {
    "settings": {"training": {"evaluation_interval": 400, "evaluation_episodes": 5}},
    "env": "CartPole-v1",
    "methods": ["q-learning"],
    "runs": {MARKUP: {"method": "q-learning", "training.steps": 800}},
    "steps": 1200,
    "seeds": 2,
    "episodes": 5,
}
scores = st.lists(st.integers(-5, 5), min_size=2, max_size=8)


@pytest.fixture
def in_this_process(monkeypatch):
    """Spares the workers' start."""
    monkeypatch.setattr(
        comparison, "map_on_workers", lambda _, payloads, __: enumerate(map(run_entry, payloads))
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    return folder, rl_robot.compare(folder, **PLAN)


def variants_of(runs, vary=None, reference=None):
    named = [(name, [f"method={name}"]) for name in runs]
    return make_variants([], ["env=CartPole-v1"], named, vary or {}, reference)


def straight_run(slope, end):
    """It learns `slope` a step from a return of 10."""
    curve = [{"steps": x, "mean_return": 10 + slope * x} for x in range(100, end + 1, 100)]
    cost = {"steps": end, "cpu_seconds": 1}
    return {"curve": curve, "test": curve[-1], "chance": {"mean_return": 10}} | cost


def outcomes(summary):
    return [[(run["steps"], run["test"]) for run in each["runs"]] for each in summary["variants"]]


@given(scores, scores)
def test_head_to_head_is_the_mann_whitney_statistic(ours, theirs):
    statistic = stats.mannwhitneyu(ours, theirs, method="exact").statistic
    expected = statistic / (len(ours) * len(theirs))
    assert curves.chance_of_winning(ours, theirs) == pytest.approx(expected)


@given(scores.filter(lambda values: len(set(values)) > 1))
def test_the_band_is_students_interval(values):
    band = curves.mean_curve([curves.Curve(np.zeros(1), np.array([each])) for each in values])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (band.low[0], band.high[0]) == pytest.approx(tuple(expected))


@given(scores, st.integers(-6, 6))
def test_a_level_is_first_reached_where_no_earlier_point_has(values, level):
    curve = curves.Curve(np.arange(len(values), dtype=float), np.array(values, float))
    found = curves.first_reach(curve, level)
    assert (found is None) == (max(values) < level)
    if found is not None:
        assert (curve.y[curve.x < found] < level).all()
        assert found == 0 or np.interp(found, curve.x, curve.y) == pytest.approx(level)


def test_milestones_of_straight_curves():
    """TRPO gains 100 in 1,000 steps. ES is four times slower, and ends at 60% of that."""
    results = {
        "trpo": [straight_run(0.08, 1000), straight_run(0.12, 1000)],
        "es": [straight_run(0.025, 2400)],
    }
    summary = standings(variants_of(results), results)
    trpo, es = (each["milestones"] for each in summary["variants"])
    assert [each["steps"] for each in trpo] == pytest.approx([250, 500, 750, 1000])
    assert [each["ratio"] for each in es] == pytest.approx([4, 4, None, None])
    table = comparison_tables(summary | {"episodes": 1, "failures": []})[1]
    assert table.rows[1] == ["es", "1,000 (4.00)", "2,000 (4.00)", "never", "never", "trpo", "110"]


def test_a_reference_without_progress_sets_no_milestones():
    results = {"trpo": [straight_run(0, 300)], "es": [straight_run(1, 300)]}
    assert not any(
        each["milestones"] for each in standings(variants_of(results), results)["variants"]
    )


def test_like_is_measured_against_like():
    vary, names = {"gym.reward_delay": [1, 50]}, [f"a2c gym.reward_delay={n}" for n in (1, 50)]
    variants = variants_of(["es", "a2c"], vary, "a2c")
    assert [each.settings.gym.reward_delay for each in variants] == [1, 50, 1, 50]
    assert [each.reference for each in variants] == 2 * names
    assert {each.reference for each in variants_of(["es", "a2c"], vary, names[1])} == {names[1]}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Nothing to compare"),
        (["--methods", "es", "nope"], "nope: .*no method"),
        (["--methods", "es", "es"], "a name of its own"),
        (["--methods", "es", "--reference", "ga"], "choose from es"),
        (["--methods", "es", "--seeds", "0"], "seeds: "),
        (["--methods", "es", "--env", "Nope-v0"], "es: env: Nope-v0"),
        (["--run", "method=es"], "NAME: KEY=VALUE"),
        (["--run", "a: sensing.delay=[0, 0.01] sed=1"], "a: .*nearest is seed"),
        (["--vary", "rig.string_length=0.4,40"], "rig.string_length=40: "),
        (["--vary", "sensing.noise="], "a list of values"),
        (["--vary", "env=CartPole-v1,Acrobot-v1"], "two tasks"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(tmp_path, capsys, arguments, complaint):
    assert main(["compare", "--out", str(tmp_path / "out"), *arguments]) == 2
    assert re.search(complaint, capsys.readouterr().err)
    assert not (tmp_path / "out").exists()


def test_each_run_is_what_train_and_evaluate_give(finished, tmp_path):
    _, summary = finished
    assert [[steps for steps, _ in runs] for runs in outcomes(summary)] == [[1200] * 2, [800] * 2]
    options = {"env": "CartPole-v1", "method": "q-learning", "steps": 1200, "seed": 1}
    rl_robot.train(PLAN["settings"], out=tmp_path, **options)
    assert outcomes(summary)[0][1][1] == rl_robot.evaluate(tmp_path, episodes=5, seed=1)
    assert 15 < summary["variants"][0]["runs"][0]["chance"]["mean_return"] < 32  # about 22


def test_the_page_keeps_names_as_text(finished):
    page = (finished[0] / "comparison.html").read_text()
    assert "&lt;b&gt;$x$ &amp; [red]" in page
    assert "<b>" not in page
    assert page.count("<img") == 3


def test_the_command_goes_on_with_a_finished_folder(finished):
    folder, summary = finished
    process = command(
        *("compare", "--out", folder, "--env", "CartPole-v1", "--methods", "q-learning"),
        *("--run", f"{MARKUP}: method=q-learning training.steps=800", "--steps", 1200),
        *("--set", "training={evaluation_interval: 400, evaluation_episodes: 5}"),
        *("--seeds", 2, "--episodes", 5, "--set", "scale.workers=1", "--json"),
    )
    assert json.loads(process.stdout) == summary  # even the times, so nothing was trained again


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"steps": 1300}, "training.steps=1200 for q-learning"),
        ({"episodes": 6}, "--episodes 5"),
        ({"methods": ["rmax"]}, "the variants q-learning"),
    ],
)
def test_a_folder_of_other_settings_is_refused(finished, change, complaint):
    with pytest.raises(InputError, match=complaint):
        rl_robot.compare(finished[0], **PLAN | change)


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="other files"):
        rl_robot.compare(tmp_path, **PLAN)
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.usefixtures("in_this_process")
def test_interrupted_and_failed_runs_end_as_unbroken_ones(finished, tmp_path, monkeypatch):
    train = entry.train_here

    def break_with(error, seed):
        def report(progress):
            if progress.phase == "exploration" and progress.done > 600:
                raise error

        def faulty(request, settings):
            return train(request, settings, *[report] * (settings.seed == seed))

        monkeypatch.setattr(entry, "train_here", faulty)

    break_with(KeyboardInterrupt, seed=0)
    with pytest.raises(KeyboardInterrupt):
        rl_robot.compare(tmp_path, **PLAN)
    break_with(MemoryError("full"), seed=1)
    partly = rl_robot.compare(tmp_path, **PLAN)
    failures = [(each["seed"], each["error"]) for each in partly["failures"]]
    assert failures == 2 * [(1, "MemoryError: full")]
    assert outcomes(partly) == [runs[:1] for runs in outcomes(finished[1])]
    monkeypatch.setattr(entry, "train_here", train)
    assert outcomes(rl_robot.compare(tmp_path, **PLAN)) == outcomes(finished[1])


def run_or_crash(payload):
    """For workers: seed 0 ends its process."""
    train = entry.train_here
    if json.loads(payload)["seed"] == 0:
        entry.train_here = lambda *_, **__: os._exit(1)
    try:
        return run_entry(payload)
    finally:
        entry.train_here = train


def test_a_run_that_kills_its_workers_spares_the_others(finished, tmp_path, monkeypatch):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    shutil.rmtree(folder / "q-learning")
    monkeypatch.setattr(comparison, "run_entry", run_or_crash)
    summary = rl_robot.compare(
        folder, **PLAN | {"settings": PLAN["settings"] | {"scale.workers": 1}}
    )
    assert ["workers died" in each["error"] for each in summary["failures"]] == [True]
    assert outcomes(summary)[0] == outcomes(finished[1])[0][1:]
