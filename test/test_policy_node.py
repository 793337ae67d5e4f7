"""policy_node as a real process over real rclpy, against MuJoCo on a stepped clock."""

import signal
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

from diagnostic_msgs.msg import DiagnosticStatus
from driver_bench import COMMAND_TOPIC, Operator, start_node, swing_half_way
from mcap.reader import make_reader
from mujoco_rig import HOME, MujocoRig
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation
from stand_in_controller import nanoseconds
from std_msgs.msg import Float64
from stepped_bench import SteppedBench
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

import rl_robot
from rl_robot.recordings.bag import read_bag
from rl_robot.ros.trajectory_encoder import TrajectoryEncoder


def edit(bench, stream, change):
    def edited(message):
        change(message)
        return message

    setattr(bench, f"edit_{stream}", edited)


def shift_stamp(seconds):
    def change(message):
        message.header.stamp.sec += seconds

    return change


def freeze(bench, stream, field):
    first = {}
    edit(
        bench,
        stream,
        lambda message: setattr(message, field, first.setdefault(0, getattr(message, field))),
    )


def bend_a_joint(message):
    message.position[3] += 0.3


def add_a_publisher(bench):
    bench.node.create_publisher(JointTrajectory, COMMAND_TOPIC, 1)
    bench.run(0.01)
    time.sleep(0.3)  # discovery takes real time


def slow_to_half(bench):
    """Between messages the controller's time runs at half speed."""
    edit(bench, "joints", lambda message: setattr(message, "position", slowed(bench)))


def slowed(bench):
    path, since_message = bench.rig.controller.path, (bench.rig.steps - 1) % 20
    return [0.0, *path[-1 - since_message // 2][::-1].tolist()]


FAULTS = {
    "stale": (lambda bench: setattr(bench, "edit_joints", lambda _: None), "stale"),
    "frozen": (lambda bench: freeze(bench, "joints", "position"), "frozen|does not follow"),
    "non-finite": (
        lambda bench: edit(
            bench, "joints", lambda message: message.position.__setitem__(2, np.inf)
        ),
        "not finite",
    ),
    "missing joint": (
        lambda bench: edit(bench, "joints", lambda message: message.name.pop()),
        "panda_joint1 has been missing",
    ),
    "lost ball": (lambda bench: setattr(bench, "edit_sighting", lambda _: None), "ball is lost"),
    "frozen ball": (lambda bench: freeze(bench, "sighting", "point"), "ball is lost"),
    "tracking error": (lambda bench: edit(bench, "joints", bend_a_joint), "Tracking error"),
    "missed deadline": (lambda bench: bench.skip_clock(0.07), "Missed a deadline"),
    "joint clock": (lambda bench: edit(bench, "joints", shift_stamp(1)), "Clocks disagree"),
    "sensor clock": (lambda bench: edit(bench, "sighting", shift_stamp(-1)), "Clocks disagree"),
    "unknown frame": (
        lambda bench: edit(
            bench, "sighting", lambda message: setattr(message.header, "frame_id", "camera")
        ),
        "unknown frame 'camera'",
    ),
    "inactive controller": (lambda bench: setattr(bench, "is_listening", False), "does not follow"),
    "stopped robot": (lambda bench: setattr(bench.rig, "is_stopped", True), "does not follow"),
    "slider": (slow_to_half, "slowed to about"),
    "second publisher": (add_a_publisher, "second node"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_mid_swing_brakes_and_holds(make_bench, fault):
    bench, (inject, complaint) = make_bench(), FAULTS[fault]
    swing_half_way(bench)
    controller = bench.rig.controller
    inject(bench)
    bench.run(0.8)
    assert np.abs(bench.rig.joints[1]).max() < 0.01, bench.log()
    bench.edit_joints = bench.edit_sighting = lambda message: message
    bench.is_listening, at_rest = True, bench.rig.joints[0]
    bench.run(0.7)
    assert (bench.status["state"], bench.status["level"]) == ("fault", DiagnosticStatus.ERROR)
    assert any(words in bench.status["message"] for words in complaint.split("|")), bench.log()
    assert bench.status["last_fault"] in bench.log()
    np.testing.assert_allclose(bench.rig.joints[0], at_rest, atol=1e-4)
    assert controller.violations() == 0


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, "stop"])
def test_the_arm_stops_when_the_node_is_ended(make_bench, ending):
    bench = make_bench()
    swing_half_way(bench)
    ended_at, ended_in = bench.rig.time, bench.rig.joints[0]
    if ending == "stop":
        assert bench.call("stop").success
    else:
        bench.idle(0.2)  # the journal is written in real time
        bench.process.send_signal(ending)
        bench.process.wait(20)
    bench.run(1.2)
    assert ended_at < bench.rig.controller.last_motion() < ended_at + 0.8
    assert bench.rig.controller.violations() == 0
    assert np.abs(bench.rig.joints[1]).max() < 0.01
    (bag,) = bench.bags.iterdir()
    recording = read_bag(bag)[0]
    assert recording.attempts[0].start + 0.8 < recording.joints.stamps[-1]
    np.testing.assert_allclose(recording.joints.positions[-1], ended_in, atol=0.1)
    with next(bag.glob("*.mcap")).open("rb") as file:  # the format's own library agrees
        assert sum(1 for _ in make_reader(file).iter_messages()) > len(recording.joints.stamps)
    assert ("Ctrl-C" in bench.log()) == (ending == signal.SIGINT)


def test_attempts_repeat_with_nobody_there_and_are_logged(make_bench):
    bench, random = make_bench(MujocoRig(positions=HOME + 0.2)), np.random.default_rng(0)

    def spoil_some(message):
        message.point.y += 0.3 * (random.random() < 0.02)

    edit(bench, "sighting", spoil_some)
    bench.run(0.5)
    assert bench.rig.controller.messages == 0
    assert [bench.attempt()["result"] for _ in range(2)] == ["catch", "catch"], bench.log()
    assert {"homing", "tipping", "damping"} < set(bench.states)
    assert (bench.rig.catches, bench.rig.controller.violations()) == (2, 0)
    assert "torch" not in Path(f"/proc/{bench.process.pid}/maps").read_text()

    (bag,) = Path(bench.status["last_log"]).glob("*.mcap")
    with bag.open("rb") as file:
        topics = [channel.topic for _, channel, _ in make_reader(file).iter_messages()]
    for topic in ("joint_states", "ball/position", "ball/position/rejected", COMMAND_TOPIC):
        assert topics.count(f"{bench.namespace}/{topic}") > 3


def test_a_fault_holds_until_the_next_start(make_bench):
    bench = make_bench()
    swing_half_way(bench)
    bench.edit_joints = lambda _: None
    bench.finish()
    assert not bench.call("start").success
    bench.edit_joints = lambda message: message
    bench.call("stop")
    bench.run(0.3)
    assert bench.status["state"] == "fault"
    assert bench.attempt()["result"] == "catch", bench.log()
    assert bench.rig.controller.violations() == 0


def test_a_miss_is_reported(make_bench):
    bench = make_bench()
    edit(bench, "sighting", lambda message: setattr(message.point, "y", message.point.y + 0.05))
    assert (bench.attempt()["result"], bench.rig.catches) == ("miss", 0), bench.log()


def test_a_warning_shows_on_diagnostics(make_bench):
    bench = make_bench(MujocoRig(length=0.48))
    assert bench.start()
    assert bench.run(3, lambda: "hangs at 0.48" in bench.status["warnings"]), bench.log()
    assert bench.status["level"] == DiagnosticStatus.WARN


WALL_IN_THE_WAY = {"low": [0.3, 0.55, 0], "high": [0.6, 0.6, 2]}


@pytest.mark.parametrize(
    ("rig", "config", "complaint"),
    [
        ({"positions": HOME + np.eye(7)[0]}, None, "too distant"),
        (
            {"positions": HOME + 0.6 * np.eye(7)[0]},
            {"rig": {"keep_out": [WALL_IN_THE_WAY]}},
            "blocked",
        ),
        ({"length": 0.18}, {"guards": {"settle_timeout": 2}}, "tangled"),
        ({}, {"rig": {"arm": "ur5e"}}, "another arm"),
        ({}, {"rig": {"arm": {"max_acceleration": [5] * 7}}}, "wider limits"),
        ({}, {"driver": {"joint_names": list("abcdefg")}}, "Joint a is missing"),
        ({}, {"driver": {"trajectory": "elsewhere"}}, "No controller"),
    ],
)
def test_a_start_is_refused_without_motion(make_bench, rig, config, complaint):
    bench = make_bench(MujocoRig(**rig), config)
    bench.call("start")
    bench.run(4, lambda: bench.status["state"] == "fault")
    assert complaint in bench.status["message"], bench.log()
    assert np.ptp(bench.rig.controller.path, axis=0).max() < 1e-4


def test_the_drivers_slider_topic_is_heeded(make_bench):
    bench = make_bench(config={"driver": {"speed_scaling": "/slider"}})
    slider = bench.node.create_publisher(Float64, "slider", 1)
    bench.wait_for(slider.get_subscription_count)
    for percent in (90.0, 100.0):
        for _ in range(10):
            slider.publish(Float64(data=percent))
            bench.run(0.02)
        assert bench.call("start").success == (percent == 100)


def test_a_dry_run_has_no_command_publisher(make_bench):
    bench = make_bench(dry_run=True)
    assert "would swing" in bench.attempt()["result"]
    assert bench.node.count_publishers(COMMAND_TOPIC) == 0


def test_a_rehearsal_plays_the_swing_slowly(make_bench):
    bench = make_bench()
    assert bench.call("rehearse").success
    assert bench.finish()["result"] == "rehearsed", bench.log()
    path = np.array(bench.rig.controller.path)
    assert np.ptp(path[:, 0]) > 0.5
    speeds = 1000 * np.abs(np.diff(path, axis=0)).max(axis=0)
    np.testing.assert_array_less(speeds, np.repeat([2.175, 2.61], [4, 3]) / 5)  # of the limits
    np.testing.assert_allclose(path[-1], HOME, atol=1e-9)


def test_calibration_finds_frame_units_and_delay(make_bench, trained_run):
    bench = make_bench()
    turn, origin = Rotation.from_euler("xyz", [1.2, -0.4, 2.5]), np.array([1.0, -2.0, 0.5])

    def in_the_cameras_terms(message):
        point, stamp = message.point, message.header.stamp
        point.x, point.y, point.z = 1000 * turn.inv().apply([point.x, point.y, point.z] - origin)
        seconds, stamp.nanosec = divmod(stamp.nanosec + 12_000_000, 10**9)
        stamp.sec += seconds
        message.header.frame_id = "camera"

    edit(bench, "sighting", in_the_cameras_terms)
    assert bench.call("calibrate").success
    assert "calibrated" in bench.finish()["result"], bench.log()
    path = Path(bench.status["last_log"], "ball_sensor.yaml")
    found = yaml.safe_load(path.read_text())["ball_sensor"]
    assert (found["frame"], found["scale"]) == ("camera", 0.001)
    assert found["delay"] == pytest.approx(0.012, abs=0.004)
    np.testing.assert_allclose(found["orientation"], [1.2, -0.4, 2.5], atol=0.005)

    keys = [
        f"ball_sensor.{key}={value}"
        for key, value in found.items()
        if key not in ("frame", "delay")
    ]
    calibrated = SteppedBench(trained_run[0], assignments=keys)
    calibrated.edit_sighting = lambda point: 1000 * turn.inv().apply(point - origin)
    assert calibrated.attempt() == "catch"


@pytest.mark.parametrize("name", ["j", "joint", "a_long_name"])  # each pads differently
@pytest.mark.parametrize(("joints", "points"), [(6, 1), (7, 60)])
def test_rclpy_reads_what_the_encoder_writes(name, joints, points):
    names = [f"{name}{n}" for n in range(joints)]
    waypoints = np.random.default_rng(0).normal(size=(points, 3, joints))
    data = TrajectoryEncoder(names, 20_000_000).encode(5_000_000_007, waypoints)
    message = deserialize_message(data, JointTrajectory)
    assert (nanoseconds(message.header.stamp), message.joint_names) == (5_000_000_007, names)
    read = [(point.positions, point.velocities, point.accelerations) for point in message.points]
    np.testing.assert_array_equal(read, waypoints)
    assert nanoseconds(message.points[-1].time_from_start) == (points - 1) * 20_000_000


def test_sim_node_serves_poses_at_30_hz_in_real_time(trained_run, tmp_path):
    """A dry run: benchmarks/deployment.py makes whole attempts in real time."""
    config = tmp_path / "rig.yaml"
    sensor = {"message": "pose", "frame": "mocap", "scale": 0.001, "orientation": [1.57, 0, 0]}
    config.write_text(yaml.safe_dump({"ball_sensor": sensor, "sensing": {"rate": 30}}))
    operator = Operator(tmp_path, policy=trained_run[0], config=config, dry_run=True)
    simulation = start_node("sim_node", operator.namespace, tmp_path / "sim.log", config=config)
    markers = []
    operator.node.create_subscription(MarkerArray, "markers", markers.append, 1)
    try:
        operator.connect()
        operator.wait_for(lambda: len(markers) > 10, 120)
        for _ in range(5):  # real time may miss a deadline
            if "would swing" not in operator.status["result"]:
                operator.call("start")
                operator.wait_for(lambda: operator.status["state"] in ("idle", "fault"))
        assert "would swing" in operator.status["result"], operator.log()
        assert {"arm", "cup", "string", "ball"} < {marker.ns for marker in markers[0].markers}
    finally:
        simulation.kill()
        operator.close()


def test_a_catch_that_the_tracker_did_not_foresee_counts(make_bench, tmp_path):
    bench = make_bench()

    def mislead_at_the_rim(message):
        ball, cup = (bench.rig.data.body(name).xpos for name in ("ball", "tool"))
        message.point.x += 0.045 * (np.linalg.norm(ball - cup) < 0.1)

    edit(bench, "sighting", mislead_at_the_rim)
    assert (bench.attempt()["result"], bench.rig.catches) == ("catch", 1), bench.log()
    (logged,) = rl_robot.import_demos(bench.bags, tmp_path / "demos")["imported"]
    assert logged["catch"]  # or learning on the robot would take it for a miss
