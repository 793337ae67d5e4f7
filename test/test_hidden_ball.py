"""Sensors go on reporting when the cup hides the ball. MuJoCo says where that really is."""

import numpy as np
import pytest
import yaml
from hiding_rig import IN_CUP, HidingRig, RecordingBench, any_of, frozen, on_body, origin, still
from scipy.spatial.transform import Rotation

from rl_robot.deploy.calibration import Calibration
from rl_robot.deploy.fault import Fault

BELOW_CUP, IN_REACH = still(0.455, 0, 0.511), still(0.7, 0.2, 0.7)
UNDER_FLOOR, ON_ELBOW = on_body("tool", 0, 0.02, -0.012), on_body(4, -0.08, 0.1, 0.08)
ON_RIM = on_body("tool", 0.047, 0, 0.06)
REPORTS = {
    "origin": origin,
    "frozen": frozen,
    "NaN": lambda _: np.full(3, np.nan),
    "marker where the ball hangs": BELOW_CUP,
    "marker on the cup": ON_RIM,
    "marker on the arm": ON_ELBOW,
    "several markers": any_of(IN_REACH, ON_RIM, UNDER_FLOOR, ON_ELBOW, still(1.5, 1, 0.2)),
}


def tips_ball_out(bench):
    assert bench.rig.ball_offset[2] > 0
    assert bench.start()
    bench.run(20, lambda: np.linalg.norm(bench.rig.ball_offset) > 0.3 or bench.supervisor.fault)
    return "tipping" in bench.states and np.linalg.norm(bench.rig.ball_offset) > 0.3


@pytest.mark.parametrize("report", REPORTS)
def test_a_catch_is_a_catch_and_the_next_start_tips_it_out(trained_run, report):
    bench = RecordingBench(trained_run[0], HidingRig(REPORTS[report], seed=15))
    assert (*bench.swing(), bench.rig.catches) == ("catch", True, 1)
    assert tips_ball_out(bench), bench.supervisor.fault


@pytest.mark.parametrize("report", ["origin", "frozen", "several markers"])
def test_a_ball_that_is_hidden_as_it_bounces_off_the_rim_is_a_miss(trained_run, report):
    rig = HidingRig(REPORTS[report], offset=(0, 0.04, 0))
    rig.is_covered = lambda: np.linalg.norm(rig.ball_offset) < 0.11
    result = RecordingBench(trained_run[0], rig).swing()
    assert (*result, rig.catches) == ("miss", False, 0)


@pytest.mark.parametrize(
    "report", [origin, IN_REACH, ON_ELBOW, lambda _: np.array([0.455, 0, 0.511])]
)
def test_the_first_start_tips_out_a_ball_that_is_in_the_cup(trained_run, report):
    bench = RecordingBench(trained_run[0], HidingRig(report))
    bench.rig.place_ball(IN_CUP)
    bench.run(0.3)
    assert tips_ball_out(bench), bench.supervisor.fault


def test_the_origin_is_the_sensors_own_whatever_the_calibration(trained_run):
    place = np.array([0.455, 0.0, 0.511])  # where the ball hangs
    rig = HidingRig(origin)
    rig.to_sensor = lambda point: 1000 * (point - place)
    sensor = [f"ball_sensor.position={place.tolist()}", "ball_sensor.scale=0.001"]
    bench = RecordingBench(trained_run[0], rig, sensor)
    rig.place_ball(IN_CUP)
    bench.run(0.3)
    assert tips_ball_out(bench), bench.supervisor.fault


def calibrate(policy, rig, path):
    bench = RecordingBench(policy, rig)
    calibration = Calibration(bench.station)
    bench.run(0.2)
    assert bench.start(calibration.routine())
    bench.finish()
    path.write_text(calibration.config_text())
    return yaml.safe_load(path.read_text())["ball_sensor"]


def test_calibration_ignores_what_is_reported_of_a_hidden_ball(trained_run, tmp_path):
    """The sensor's z points down, which only a calibration can mend."""
    turn, place = Rotation.from_euler("xyz", [3.0, 0.1, 0.5]), np.array([0.2, -0.5, 2.0])
    reports = [origin, frozen, ON_RIM]
    rig = HidingRig(lambda rig: reports[int(rig.time) % 3](rig))
    rig.to_sensor = lambda point: turn.inv().apply(point - place)
    rig.is_covered = lambda: rig.time % 1 > 0.85
    found = calibrate(trained_run[0], rig, tmp_path / "sensor.yaml")
    ball = np.array([0.455, 0, 0.511])
    placed = Rotation.from_euler("xyz", found["orientation"]).apply(rig.to_sensor(ball))
    np.testing.assert_allclose(placed + found["position"], ball, atol=0.002)
    np.testing.assert_allclose(found["orientation"], [3.0, 0.1, 0.5], atol=0.01)


def test_calibration_refuses_a_marker_on_the_cup(trained_run, tmp_path):
    rig = HidingRig(on_body("tool", 0, 0, -0.012))
    rig.place_ball(IN_CUP)
    with pytest.raises(Fault, match="fixed to the arm"):
        calibrate(trained_run[0], rig, tmp_path / "sensor.yaml")


def test_calibration_does_not_hide_a_long_string_in_the_sensors_height(trained_run, tmp_path):
    with pytest.raises(Fault, match=r"rig\.string_length"):
        calibrate(trained_run[0], HidingRig(length=0.5), tmp_path / "sensor.yaml")
