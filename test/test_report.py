"""`rl-robot report` and `rl-robot play`."""

import base64
import io
import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from scipy import stats

import rl_robot
from rl_robot import InputError
from rl_robot.cli.main import main
from rl_robot.reports import playback, readiness
from rl_robot.reports.curves import rate_interval
from rl_robot.robots.audit import SAMPLE_PERIOD
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.ball_in_cup.report import rim_crossing

MARKUP = '<script>alert("$x$")&amp;'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", {}
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        assert "href" not in attributes
        if "src" in attributes:
            content = re.fullmatch(r"data:image/\S+;base64,(\S+)", attributes["src"])[1]
            self.pictures[attributes["alt"]] = base64.b64decode(content)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def chain_run(tmp_path_factory):
    """Of a Gymnasium task that has no pictures."""
    folder = tmp_path_factory.mktemp("chain") / MARKUP
    settings = {"training.evaluation_interval": 200, "training.target_return": 1e9}
    rl_robot.train(settings, env="rl_robot/Chain-v0", method="q-learning", steps=600, out=folder)
    return folder


@pytest.fixture(scope="module")
def reported(trained_run, chain_run, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    return rl_robot.report([trained_run[0], chain_run], path, episodes=5, seed=3), Page(path)


@given(st.integers(1, 200), st.floats(0, 1))
def test_a_rates_interval_is_the_exact_binomial_one(count, rate):
    expected = stats.binomtest(round(rate * count), count).proportion_ci()
    assert rate_interval(round(rate * count), count) == pytest.approx(tuple(expected), abs=1e-9)


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(2, 4))
def test_a_thrown_ball_crosses_where_its_parabola_does(along_x, along_y, upwards):
    times = np.arange(0, 1.5, 0.02)[:, None]
    path = (0.1, 0, -0.1) + times * (along_x, along_y, upwards) - times**2 * (0, 0, 9.81 / 2)
    landing = (upwards + np.sqrt(upwards**2 - 2 * 9.81 * 0.1)) / 9.81
    expected = 0.1 + along_x * landing, along_y * landing
    assert rim_crossing(path) == pytest.approx(expected, abs=5e-4)
    assert np.isnan(rim_crossing(path - (0, 0, 1))).all()


def test_joint_use_of_a_sine(rig):
    limits, amplitude, rate = rig.limits, 0.2, 5.0
    wave = amplitude * np.sin(rate * np.arange(0, 2, SAMPLE_PERIOD))[:, None]
    use = readiness.joint_use((limits.lower + limits.upper) / 2 + wave, limits)
    bounds = (limits.upper - limits.lower) / 2, limits.velocity, limits.acceleration, limits.jerk
    expected = [amplitude * rate**order / bound for order, bound in enumerate(bounds)]
    assert use == pytest.approx(np.array(expected), rel=1e-3)


def test_caught_balls_came_through_the_rim(trained_run, monkeypatch):
    monkeypatch.setattr(readiness, "margins_of", lambda *_: [])
    stored = rl_robot.load_policy(trained_run[0])
    found = readiness.inspect(stored.policy, stored.rig, 5, 1, 0)
    distances = np.linalg.norm(found.figures[found.is_success], axis=1)
    assert 0 < distances.max() < stored.rig.settings.rig.cup_radius
    assert 0.5 < np.max(list(found.joint_use.values())) < 1


def test_the_figures_are_those_of_evaluate(reported, trained_run, chain_run):
    rig, chain = reported[0]["runs"]
    assert rig["test"] == rl_robot.evaluate(trained_run[0], episodes=5, seed=3)
    assert not rig["has_passed"]  # five episodes prove nothing
    assert chain["test"] == rl_robot.evaluate(chain_run, episodes=5, seed=3)
    for point in rig["catch_rates"]["rig.string_length"]:
        change = {"rig.string_length": point["value"], "episode.string_spread": 0}
        score = rl_robot.evaluate(trained_run[0], change, episodes=1, seed=3)
        assert point["catch_rate"] == score["catch_rate"]


def test_the_report_gives_the_margins_and_what_it_assumed(reported):
    (run, _), page = reported[0]["runs"], reported[1]
    string, softness = (run["margins"][key] for key in ("rig.string_length", "rig.arm.softness"))
    assert string["low"]["fails_at"] < 0.39 < 0.41 < string["high"]["holds_to"]
    assert softness["low"] == {"holds_to": 0, "ending": "range ends", "fails_at": None}
    assert f"(fails at {1e3 * softness['high']['fails_at']:.4g})" in page.text
    assumed = {"rig.floor_restitution": 0.25, "sensing.rate": 120, "rig.arm.name": "panda"}
    assert assumed.items() <= run["assumed"].items()
    assert run["assumed"]["rig.ball_drag"] == pytest.approx(0.0148, abs=1e-4)
    assert all(key in page.text for key in run["assumed"])


def test_another_task_gets_its_own_sweep_and_no_cup(juggling_run, tmp_path, monkeypatch):
    monkeypatch.setattr("rl_robot.reports.run_report.LONGEST_FILM", 0.2)
    monkeypatch.setattr("rl_robot.reports.margins.HALVINGS", 0)
    (run,) = rl_robot.report(juggling_run, tmp_path / "page.html", episodes=1)["runs"]
    noisiest = run["success_rates"]["sensing.noise"][-1]
    score = rl_robot.evaluate(juggling_run, {"sensing.noise": noisiest["value"]}, episodes=1)
    assert noisiest["success_rate"] == score["success_rate"]
    assert run["margins"]["rig.restitution"]["trained"] == pytest.approx([0.8, 0.88])
    assert run["assumed"]["rig.paddle_radius"] == 0.08
    page = Page(tmp_path / "page.html")
    assert "Success rate against restitution" in page.pictures
    assert not re.search(r"\b(cup|string|rim|catch|caught)\b", page.text + str([*page.pictures]))


def test_the_page_is_whole_and_keeps_names_as_text(reported):
    page = reported[1]
    assert MARKUP in page.text
    assert not {"script", "link", "iframe"} & page.tags
    assert "No video" in page.text
    assert Image.open(io.BytesIO(page.pictures.pop("The test's first episode"))).n_frames > 10
    sweeps = "string length", "delay", "noise", "floor restitution", "servo softness"
    for subject in "return against steps", "rim", "joint", *sweeps:
        assert any(subject in caption for caption in page.pictures), subject
    assert all(ElementTree.fromstring(each).tag.endswith("svg") for each in page.pictures.values())


def test_a_run_without_a_curve_file_or_a_policy_still_gives_a_page(chain_run, tmp_path):
    folder = shutil.copytree(chain_run, tmp_path / "run")
    (folder / "curve.jsonl").unlink()
    rl_robot.report(folder, episodes=2)
    assert "Mean return against steps" in Page(folder / "report.html").pictures
    (folder / "policy.safetensors").unlink()
    rl_robot.report(folder)  # replaces its own page
    assert "no policy yet" in Page(folder / "report.html").text


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "no run.json"),
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 9}', "newer"),
    ],
)
def test_other_folders_are_refused(tmp_path, content, complaint):
    if content:
        (tmp_path / "run.json").write_text(content)
    with pytest.raises(InputError, match=complaint):
        rl_robot.report(tmp_path)


@pytest.mark.parametrize(("verb", "option"), [("report", "--out"), ("play", "--video")])
def test_no_file_of_the_users_is_replaced(chain_run, tmp_path, verb, option):
    path = tmp_path / "mine.gif"
    path.write_text("<!DOCTYPE html>")
    assert main([verb, str(chain_run), option, str(path)]) == 2
    assert path.read_text() == "<!DOCTYPE html>"


def test_play_films_in_real_time_without_a_display(trained_run, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    run, video = str(trained_run[0]), tmp_path / "catch.gif"
    assert main(["play", run]) == 2
    assert "--video" in capsys.readouterr().err
    assert main(["play", run, "--video", str(video), "--json", "--set", "episode.duration=1"]) == 0
    assert json.loads(capsys.readouterr().out)["catch_rate"] == 0
    with Image.open(video) as film:
        milliseconds = sum(frame.info["duration"] for frame in ImageSequence.Iterator(film))
    assert milliseconds == pytest.approx(1000, abs=60)


def test_the_window_waits_for_each_step(trained_run, monkeypatch):
    class Clock:
        now = 100.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    clock, (policy, problem, _) = Clock(), rl_robot.load_policy(trained_run[0])
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setattr(playback, "time", clock)
    monkeypatch.setattr(problem, "make_environment", lambda _: ArmEnv(problem.rig))
    (outcome,) = playback._show(policy, problem, 1, 0)
    assert clock.now - 100 == pytest.approx(outcome.steps * problem.rig.period, abs=0.021)
