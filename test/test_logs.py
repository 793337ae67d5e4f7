"""What policy_node logs of an attempt, and `report` and `play` on its bags."""

import html
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import PROJECT

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

from demo_recordings import header, message, write_bag
from driver_bench import Bench, swing_half_way
from mujoco_rig import MujocoRig
from nav_msgs.msg import Odometry
from PIL import Image
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from stand_in_controller import nanoseconds
from std_msgs.msg import Float32MultiArray
from witness import Witness

import rl_robot
from rl_robot.cli.main import main
from rl_robot.deploy.attempt_log import bag_file
from rl_robot.recordings.bag import read_bag
from rl_robot.recordings.course import course_of, shown_times
from rl_robot.recordings.sources import rig_of
from rl_robot.reports import log_report, plots
from rl_robot.reports.bag_playback import poses
from rl_robot.simulation.bullet import BulletRig

MARKUP = "<img src=x onerror=alert(1)> & {{ 1 + 1 }}"
OLD_BAG = PROJECT / "test" / "data" / "stored" / "0.1.0" / "attempt"


@pytest.fixture(scope="module")
def logged(trained_run, tmp_path_factory):
    """A miss with a few stray sightings, and its journal as a kill in mid-swing leaves it."""
    bench = Bench(tmp_path_factory.mktemp("logged"), MujocoRig(), policy=trained_run[0])
    rig, truth, sightings = bench.rig, [], []
    try:
        (witness := Witness(bench)).push_in_flight((1.2, 0, 0))
        step = rig.step

        def watch():
            seen = step()
            places = rig.data.body("ball").xpos, rig.data.body("tool").xpos
            truth.append([rig.time - 0.001, *np.concatenate(places), *rig.data.qvel[7:10]])
            return seen

        def stray(sighting):
            sightings.append(sighting)
            sighting.point.x += 2.0 * (len(sightings) % 50 == 0)
            return sighting

        rig.step, bench.edit_sighting = watch, stray
        bench.run(0.2)
        swing_half_way(bench)
        bench.idle(0.2)  # the journal is written in real time
        (miss,) = bench.bags.iterdir()
        (killed := bench.bags / "attempt-21000101-000000-000000").mkdir()
        shutil.copy(bag_file(miss), bag_file(killed))
        status, arrival = bench.finish(), witness.arrivals()[0]
        bench.wait_for(lambda: bench.status["last_log"])
    finally:
        bench.close()
    truth = np.array(truth)

    def true_at(stamps):
        """The ball's position, the cup's, and the ball's velocity, at stamps in nanoseconds."""
        times = (np.asarray(stamps) - bench.epoch) / 1e9
        return np.array([np.interp(times, truth[:, 0], each) for each in truth.T[1:]]).T

    return SimpleNamespace(**locals())


def messages(bag, name, kind):
    """As ROS itself decodes them."""
    with Reader(bag) as reader:
        wanted = [each for each in reader.connections if each.topic.endswith(f"/policy/{name}")]
        assert len(wanted) == 1
        return [deserialize_message(data, kind) for _, _, data in reader.messages(wanted)]


def xyz(vector):
    return vector.x, vector.y, vector.z


def write_statuses(path, *statuses):
    entries = []
    for time, values in enumerate(statuses):
        pairs = [message("diagnostic_msgs/KeyValue", *pair) for pair in values.items()]
        one = message("diagnostic_msgs/DiagnosticStatus", 0, "/policy", "", "rl_robot", pairs)
        array = message("diagnostic_msgs/DiagnosticArray", header(time), [one])
        entries.append(("/diagnostics", time, array))
    return write_bag(path, entries)


def test_the_log_and_the_diagnostics_say_why(logged):
    status, log = logged.status, logged.bench.log()
    assert (status["result"], status["causes"], status["misses"]) == ("miss", "wide", "1")
    x, y = map(int, re.findall(r"[xy] ([+-]\d+) mm", status["reason"]))
    assert [x, y] == pytest.approx(1000 * logged.arrival, abs=8)
    assert status["reason"] in status["message"]
    assert "Result: miss\n" in log
    assert f"Reason: {status['reason']}\n" in log


def test_a_bag_holds_the_estimate_and_the_prediction(logged):
    for name, most in ("estimate", 0.002), ("prediction", 0.01):
        states = messages(logged.miss, f"tracker/{name}", Odometry)
        true = logged.true_at([nanoseconds(each.header.stamp) for each in states])
        places = np.array([xyz(each.pose.pose.position) for each in states])
        speeds = np.array([xyz(each.twist.twist.linear) for each in states])
        assert len(states) > 40
        assert np.median(np.linalg.norm(places - true[:, :3], axis=1)) < most
        assert np.median(np.linalg.norm(speeds - true[:, 6:], axis=1)) < 0.15
        assert (states[0].header.frame_id, states[0].pose.pose.orientation.w) == ("panda_link0", 1)
    spread = messages(logged.miss, "tracker/estimate", Odometry)[20].pose.covariance.reshape(6, 6)
    assert 0 < spread[0, 0] < 0.001**2
    np.testing.assert_array_equal(spread, np.diag([spread[0, 0]] * 3 + [0] * 3))


def test_a_bag_holds_what_the_policy_saw_and_did(logged, trained_run):
    seen, done = (
        messages(logged.miss, each, Float32MultiArray) for each in ("observation", "action")
    )
    act = rl_robot.load_policy(trained_run[0]).policy.start()
    assert len(done) == len(seen) > 40
    actions = [np.array(act(np.array(each.data))) for each in seen]
    np.testing.assert_allclose([each.data for each in done], actions, atol=1e-6)


def test_a_page_copes_with_whatever_a_day_leaves(logged, tmp_path, capsys):
    day = tmp_path / "<b>day"
    shutil.copytree(logged.bench.bags, day)
    old, cut, garbled = (day / f"attempt-20200101-10000{n}-000000" for n in range(3))
    for bag, source in (old, OLD_BAG), (cut, logged.miss), (garbled, logged.miss):
        shutil.copytree(source, bag)
    content = bag_file(logged.miss).read_bytes()
    next(cut.glob("*.mcap")).write_bytes(content[: len(content) // 2])
    (garbled / "metadata.yaml").write_text("[]")
    fault = {"state": "fault", "result": "", "last_fault": MARKUP}
    write_statuses(day / "attempt-20200101-100003-000000", {"state": "starting"}, fault)
    write_statuses(day / "attempt-20200101-100006-000000", {"state": "idle", "result": "catch"})
    for n in 4, 5:
        write_statuses(bag := day / f"calibration-20200101-10000{n}-000000", {"state": "idle"})
    (bag / "ball_sensor.yaml").touch()
    (day / "notes.txt").touch()

    assert main(["report", str(day), "--json"]) == 0
    (log,) = json.loads(capsys.readouterr().out)["logs"]
    outcomes = [each["outcome"] for each in log["bags"]]
    assert outcomes[1:6] == ["unreadable"] * 2 + ["fault", "not calibrated", "calibrated"]
    assert [outcomes[0], *outcomes[6:]] == ["cut short", "catch", "miss", "cut short"]
    assert (log["causes"], log["bags"][7]["reason"]) == ({"wide": 1}, logged.status["reason"])
    assert log["verdict"].count("1 of 2 succeeded")
    page = (day / "report.html").read_text()
    plotted = [each.count("<svg") for each in page.split("<details")[1:]]
    assert plotted == [2, 0, 0, 0, 0, 0, 0, 5, 5]
    assert MARKUP in html.unescape(page)
    assert not re.search("<img src=x|<b>day|<script", page)
    assert len(page.split("<details")[8]) < 20_000  # bytes, so that 200 take 4 MB


def test_the_plots_show_what_happened(logged):
    (entry,) = log_report._read_log(logged.miss.parent, {logged.miss}).entries
    recording, settings = read_bag(logged.miss)
    rig, (start, end, _) = rig_of(settings), recording.attempts[0]
    times = np.linspace(start + 0.1, end, 20)
    true = 1000 * logged.true_at(recording.epoch + 1e9 * times)[:, :6].reshape(-1, 2, 3)
    true -= 1000 * rig.home_pose.tool
    tool, _, ball, *_ = entry.plots
    for plot, style, wanted in (
        (tool, "y", true[:, 1, 1]),
        (tool, "y dashed", true[:, 1, 1]),
        (ball, "z", true[:, 0, 2]),
        (ball, "z dots", true[:, 0, 2]),
    ):
        drawn = np.interp(times - start, *read_off(plot, style))
        assert drawn == pytest.approx(wanted, abs=0.03 * np.ptp(wanted))
    assert read_off(ball, "x dots")[1].max() < 1500
    assert len(read_off(ball, "x stray dots")[0]) > 1
    assert 0 < entry.figures["tool_error"] < 0.005


def read_off(plot, style):
    """A series' times and values, as a reader finds them from the ticks."""
    steps = re.findall(r"-?\d+", dict(plot.paths)[style].replace("h0", ""))
    points = np.array(steps, float).reshape(-1, 2).cumsum(axis=0)
    scales = (np.polyfit(*np.array(ticks, float).T, 1) for ticks in (plot.x_ticks, plot.y_ticks))
    return [np.polyval(scale, column) for scale, column in zip(scales, points.T, strict=True)]


def test_garbled_bytes_never_cost_the_page(logged, tmp_path):
    random, content = np.random.default_rng(0), bag_file(logged.killed).read_bytes()
    spoilt = [content.replace(b"panda_joint7\0", b"panda_joint7!")]
    for _ in range(5):
        spoilt.append(changed := bytearray(content))
        for place in random.integers(len(content) - 8, size=10):
            changed[place : place + 8] = random.bytes(8)
    for number, each in enumerate(spoilt):
        (tmp_path / f"{number}.mcap").write_bytes(each)
    (log,) = rl_robot.report(tmp_path)["logs"]
    assert len(log["bags"]) == len(spoilt)
    assert "not a readable bag" in log["bags"][0]["notes"][0]


def test_a_line_breaks_where_nothing_is_known():
    series = plots.Series(np.arange(5.0), np.array([0, 1, np.nan, 1, 0]), "x")
    plot = plots.plot("", [series], np.array([0.0, 4.0]), (-1, 1))
    assert dict(plot.paths)["x"].count("m") == 2
    np.testing.assert_allclose(read_off(plot, "x"), [[0, 1, 3, 4], [0, 1, 1, 0]], atol=0.01)


def test_a_miss_in_a_bag_of_0_2_0_gets_its_reason(logged, tmp_path):
    """It has no trace, and its diagnostics give no reason."""
    old = tmp_path / "old"
    with (
        Reader(logged.miss) as reader,
        Writer(old, version=8, storage_plugin=StoragePlugin.MCAP) as writer,
    ):
        kept = [c for c in reader.connections if not re.search("/policy/[^s]", c.topic)]
        copies = {
            c.id: writer.add_connection(c.topic, c.msgtype, msgdef=c.msgdef.data, rihs01=c.digest)
            for c in kept
        }
        for connection, time, data in reader.messages(kept):
            data = data.replace(b"reason\0", b"unused\0").replace(b"causes\0", b"unused\0")
            writer.write(copies[connection.id], time, data)
    ((entry,),) = (log["bags"] for log in rl_robot.report(old)["logs"])
    assert entry["causes"] == ["wide"]
    x, y = map(int, re.findall(r"[xy] ([+-]\d+) mm", entry["reason"]))
    assert [x, y] == pytest.approx(1000 * logged.arrival, abs=8)


def test_runs_and_logs_share_a_page(logged, trained_run, tmp_path, monkeypatch):
    run = tmp_path / "run"  # as on the robot, before its first policy
    shutil.copytree(logged.bench.bags, run / "attempts")
    shutil.copy(trained_run[0] / "run.json", run)
    monkeypatch.setattr(log_report, "MOST_PLOTTED", 1)
    result = rl_robot.report([run, bag_file(logged.killed), run / "attempts"], tmp_path / "a.html")
    assert [each["run"] for each in result["runs"]] == [str(run)]
    assert [log["outcomes"] for log in result["logs"]] == [
        {"miss": 1, "cut short": 1},
        {"cut short": 1},
    ]
    page = (tmp_path / "a.html").read_text()
    assert [each.count("<svg") for each in page.split("<details")[1:]] == [0, 5, 5]
    assert "no policy yet" in page


def test_play_puts_arm_and_ball_where_they_were(logged):
    recording, settings = read_bag(logged.miss)
    world = BulletRig(rig := rig_of(settings), rig.period)
    shown = [[*world.ball.position, *world.tool.position] for _ in poses(world, recording, 0.1)]
    world.close()
    times = shown_times(recording, course_of(recording, rig), 0.1, 10)
    errors = np.abs(shown - logged.true_at(recording.epoch + 1e9 * times)[:, :6])
    assert len(shown) > 10
    assert errors[:, 3:].max() < 0.001
    assert errors[:-1, :3].max() < 0.01  # the last sighting was still on its way


def test_play_films_the_newest_attempt(logged, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    bags, video = str(logged.bench.bags), tmp_path / "attempt.gif"
    for options, complaint in ([], "no display"), (["--episodes", "2"], "Leave out episodes"):
        assert main(["play", bags, *options]) == 2
        assert complaint in capsys.readouterr().err
    assert main(["play", bags, "--video", str(video)]) == 0
    assert f"{logged.killed}: cut short." in capsys.readouterr().out
    with Image.open(video) as movie:
        assert movie.n_frames * movie.info["duration"] == pytest.approx(1100, abs=130)  # ms
