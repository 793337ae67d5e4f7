"""A string that is longer than the config says, and a ball that does not hang below the cup."""

import json
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from hiding_rig import IN_CUP, HidingRig, RecordingBench, on_body, origin, still
from mujoco_rig import HOME, NAMES

from rl_robot.deploy.routine import Routine
from rl_robot.deploy.sensing_checks import check_sensing
from rl_robot.deploy.survey import JointMessage, Sighting
from rl_robot.deploy.teleoperation import Teleoperation

CUP = np.array([0.455, 0, 0.915])  # at home
BALL_RADIUS = 0.02


def wall(y):
    low, high = sorted([y, 2 * np.sign(y)])
    return [f"rig.keep_out={json.dumps([{'low': [-2, low, 0], 'high': [2, high, 2]}])}"]


def floor(z):
    return [f"rig.keep_out={json.dumps([{'low': [0.3, -1, 0], 'high': [1, 1, z]}])}"]


def lowest_point(bench):
    return np.min(bench.rig.ball_path, axis=0)[2] - BALL_RADIUS


def steer_down(bench, *, has_ball):
    """How low the ball gets (m)."""
    steering = SimpleNamespace(
        is_enabled=lambda _: True,
        demand_rest=lambda: None,
        velocity=lambda _: np.array([0, 0, -0.25]),
    )
    moves = partial(Teleoperation(bench.station, steering).run, has_ball=has_ball)
    assert bench.start(Routine("demonstration", moves, needs_ball=has_ball))
    bench.run(3.5)
    return lowest_point(bench)


def refusal(bench, routine="start"):
    """The fault, once it is clear that the arm has not moved."""
    bench.run(0.2)
    since = len(bench.rig.controller.path)
    bench.start(routine)
    bench.run(4, lambda: not bench.supervisor.is_running)
    assert np.ptp(bench.rig.controller.path[since - 1 :], axis=0).max() < 1e-4
    return bench.supervisor.fault


def test_a_swing_keeps_a_long_string_off_a_box_and_can_go_home_from_there(trained_run):
    bench = RecordingBench(trained_run[0], HidingRig(length=0.5), floor(0.33))
    bench.attempt()
    assert bench.start()
    bench.run(20, lambda: bench.station.state in ("damping", "swinging", "fault"))
    assert 0.33 < lowest_point(bench) < 0.38
    assert np.abs(bench.rig.joints[0] - HOME).max() < 0.01, bench.supervisor.fault


@pytest.mark.parametrize("has_ball", [True, False])
def test_steering_keeps_a_long_string_off_a_box(trained_run, has_ball):
    bench = RecordingBench(trained_run[0], HidingRig(length=0.5), floor(0.3))
    bench.run(0.2)
    assert 0.3 < steer_down(bench, has_ball=has_ball) < 0.35


def test_the_length_is_remembered_out_of_sight_and_over_a_new_config(trained_run):
    bench = RecordingBench(trained_run[0], HidingRig(length=0.5), floor(0.3))
    bench.run(0.2)
    bench.start()
    bench.run(0.5)
    bench.stop()
    bench.rig.is_covered = lambda: True
    bench.supervisor.reconfigure(bench.station.settings, bench.station.rig.changed({}))
    bench.run(0.5)
    assert 0.3 < steer_down(bench, has_ball=False) < 0.35


def test_a_rehearsal_is_planned_for_the_long_string(trained_run):
    bench = RecordingBench(trained_run[0], HidingRig(length=0.5), wall(0.62))
    bench.run(0.3)
    assert bench.start("rehearse")
    reaches = []
    bench.run(
        30, lambda: reaches.append(bench.rig.data.body("tool").xpos[1]) or bench.station.result
    )
    assert bench.station.result == "rehearsed", bench.supervisor.fault
    assert 0.03 < max(reaches) < 0.62 - 0.5 - BALL_RADIUS


@pytest.mark.parametrize("routine", ["start", "rehearse", "calibrate"])
def test_a_string_that_reaches_a_box_already_is_refused(trained_run, routine):
    bench = RecordingBench(trained_run[0], HidingRig(length=0.5, positions=HOME + 0.01), wall(0.5))
    assert "measured at 0.50" in refusal(bench, routine)


def test_an_unmeasured_string_is_not_tipped_out_near_a_box(trained_run):
    bench = RecordingBench(trained_run[0], HidingRig(length=0.5), wall(0.5))
    bench.rig.place_ball(IN_CUP)
    assert "not measured" in refusal(bench)


def test_a_wrong_measurement_lasts_only_until_the_next(trained_run):
    rig = HidingRig(still(*CUP - (0, 0, 0.504)))
    bench = RecordingBench(trained_run[0], rig, wall(0.5))
    rig.is_covered = lambda: True
    assert "measured at 0.50" in refusal(bench)
    rig.is_covered = lambda: False
    bench.start()
    assert bench.run(4, lambda: bench.station.state == "swinging"), bench.supervisor.fault


def doctors_finding(bench):
    """On the last 1.5 s."""
    rig, nobody = bench.rig, SimpleNamespace(can_connect=True)
    start = rig.time - 1.5
    survey = SimpleNamespace(
        start=start,
        end=rig.time,
        joints=nobody,
        ball=nobody,
        joint_messages=[JointMessage(NAMES, q, at, at) for at, *q in rig.joint_log if at > start],
        sightings=[Sighting(*each) for each in rig.sighting_log if each[3] > start],
    )
    findings = check_sensing(survey, bench.station.settings, bench.station.rig, NAMES)
    return {each.check: each for each in findings}.get("hanging ball")


@pytest.mark.parametrize("routine", ["start", "rehearse"])
@pytest.mark.parametrize("angle", [0, 0.08])
def test_a_ball_above_the_cup_is_refused_by_node_and_doctor_alike(trained_run, routine, angle):
    rig = HidingRig(positions=HOME + 0.05)
    rig.model.opt.gravity[2] *= -1  # the arm hangs from the ceiling
    rig.hang_ball(angle, 0, -0.4)
    bench = RecordingBench(trained_run[0], rig)
    bench.run(1.5)
    fault, finding = refusal(bench, routine), doctors_finding(bench)
    assert "above the cup" in fault
    assert finding.level == "error"
    assert fault.endswith(finding.fix)


def test_a_sensor_whose_z_points_down_is_refused(trained_run):
    rig = HidingRig(positions=HOME + 0.05)
    rig.to_sensor = lambda point: point * (1, -1, -1) + (0, 0.2, 2)
    assert "above the cup" in refusal(RecordingBench(trained_run[0], rig))


@pytest.mark.parametrize("report", [origin, still(0.7, 0.25, 0.7), on_body("tool", 0.047, 0, 0.06)])
def test_the_doctor_looks_past_reports_of_a_hidden_ball(trained_run, report):
    bench = RecordingBench(trained_run[0], HidingRig(report))
    bench.rig.is_covered = lambda: bench.rig.time % 0.5 > 0.45
    bench.run(1.6)
    assert doctors_finding(bench).level == "ok"
