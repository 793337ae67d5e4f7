"""The doctor, over real rclpy, against stand-ins for a driver, a controller and a sensor."""

import json
import math
import secrets
import threading
import time
from dataclasses import dataclass, field

import numpy as np
import pytest
import rclpy
from conftest import rl_robot
from driver_bench import start_node
from geometry_msgs.msg import PointStamped, PoseStamped
from packaging.requirements import Requirement
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from stand_in_controller import NAMES, set_up_well
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory

from rl_robot.cli import install_checks
from rl_robot.cli.doctor import check_live_rig
from rl_robot.config.loader import load_settings
from rl_robot.ros import controller_reader, surveyor

COMMAND = "joint_trajectory_controller/joint_trajectory"
# The longer timeout keeps a busy test machine from looking like a broken driver.
CHANGES = "driver.speed_scaling=slider", "guards.joint_timeout=0.3", "guards.ball_timeout=0.5"
CHANGES += "sensing.rate=60", "sensing.delay=[0, 0.1]"
GOOD_CONTROLLER = set_up_well("jazzy") | {"joints": NAMES[::-1]}


@dataclass
class StandIn:
    """A healthy rig, with a swinging ball, but for the fields that are changed."""

    rig: object
    names: list = field(default_factory=NAMES.copy)
    joint_topic: str = "joint_states"
    joint_period: float = 0.01
    last_joint: float = 0.0  # rad from home; it turns the cup about its own floor
    clock_lead: float = 0.0
    ball_type: type = PointStamped
    ball_period: float = 1 / 60
    frame: str = "panda_link0"
    offset: tuple = (0, 0, -0.404)
    swing: float = 0.03
    slider: float = 100.0
    parameters: dict = field(default_factory=dict)
    answers: bool = True
    command_qos: object = 1
    commander: str = "policy"

    def __enter__(self):
        self.namespace, self.commands = f"/sim/test_{secrets.token_hex(4)}", []
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        place = {"namespace": self.namespace, "context": self._context}
        self.node = node = rclpy.create_node(
            "joint_trajectory_controller", start_parameter_services=self.answers, **place
        )
        for name, value in (GOOD_CONTROLLER | self.parameters).items():
            node.declare_parameter(name, value)
        node.create_subscription(JointTrajectory, COMMAND, self.commands.append, self.command_qos)
        self._other = rclpy.create_node(self.commander, **place)
        self._other.create_publisher(JointTrajectory, COMMAND, 1)
        self._joints = node.create_publisher(JointState, self.joint_topic, qos_profile_sensor_data)
        self._ball = node.create_publisher(self.ball_type, "ball/position", 10)
        slider = node.create_publisher(Float64, "slider", 1)
        node.create_timer(self.joint_period, self._publish_joints)
        node.create_timer(self.ball_period, self._publish_ball)
        node.create_timer(0.1, self._watch)
        node.create_timer(0.1, lambda: slider.publish(Float64(data=self.slider)))
        self.most_endpoints, self._is_over = 0, threading.Event()
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        self._thread.join()
        self.node.destroy_node()
        self._other.destroy_node()
        self._context.shutdown()

    def _spin(self):
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self.node)
        while not self._is_over.is_set():
            executor.spin_once(0.05)

    def _watch(self):
        topic = self.node.resolve_topic_name(COMMAND)
        endpoints = self.node.count_publishers(topic) + self.node.count_subscribers(topic)
        self.most_endpoints = max(self.most_endpoints, endpoints)

    def _stamped(self, message):
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(time.time_ns() + int(self.clock_lead * 1e9), 10**9)
        return message

    def _publish_joints(self):
        positions = self.rig.home + np.eye(7)[-1] * self.last_joint
        message = JointState(name=["finger", *self.names[::-1]])
        message.position = [math.nan, *positions[::-1].tolist()]
        self._joints.publish(self._stamped(message))

    def _publish_ball(self):
        message = self._stamped(self.ball_type())
        message.header.frame_id = self.frame
        if self.ball_type is PointStamped:
            swing = self.swing * math.sin(math.sqrt(9.81 / 0.4) * time.monotonic())
            position = self.rig.home_pose.tool + self.offset + (swing, 0, 0)
            message.point.x, message.point.y, message.point.z = position.tolist()
        self._ball.publish(message)


def examine(rig, namespace, *, is_needed=True):
    findings = list(check_live_rig(load_settings([], CHANGES), rig, namespace, is_needed=is_needed))
    problems = [each for each in findings if each.level != "ok"]
    assert all(each.fix for each in problems)
    return problems


def test_a_healthy_rig_passes_and_is_left_alone(rig):
    with StandIn(rig) as stand_in:
        changes = [f"--set={each}" for each in CHANGES]
        process = rl_robot(
            "doctor", "--live", "--json", "--namespace", stand_in.namespace, *changes
        )
    report = json.loads(process.stdout)
    levels = {each["check"]: each["level"] for each in report["findings"]}
    live = ["topics", "commanders", "controller", "clock", "sightings", "home"]
    live += ["speed slider", "joint names", "hanging ball"]
    assert [levels[check] for check in live] == ["ok"] * len(live), report
    assert (process.returncode, report["ok"]) == (0, True), report
    assert (stand_in.commands, stand_in.most_endpoints) == ([], 2)


BAD_CONTROLLER = {
    "joints": NAMES[:6],
    "interpolation_method": "none",
    "allow_trajectory_replacement": True,
    "interpolate_from_desired_state": False,
    "constraints.panda_joint1.goal": 0.0,
    "constraints.panda_joint2.trajectory": 0.0,
    "constraints.panda_joint3.trajectory": 0.01,
}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CASES = {
    "settings": (
        {
            "parameters": BAD_CONTROLLER,
            "slider": 50.0,
            "commander": "servo",
            "offset": (0, 0, -0.204),
        },
        [
            ("commanders", "error", "/servo"),
            ("speed slider", "error", "50%"),
            ("controller", "error", "Its joints are"),
            ("controller", "error", "interpolation_method is none"),
            ("controller", "error", "allow_trajectory_replacement is true"),
            ("controller", "error", "interpolate_from_desired_state is false"),
            ("controller", "error", "could move panda_joint1:"),
            ("controller", "error", "tolerance of panda_joint2, panda_joint3 is"),
            ("hanging ball", "error", "0.20"),
        ],
    ),
    "wiring": (
        {
            "joint_topic": "arm/states",
            "ball_type": PoseStamped,
            "command_qos": LATCHED,
            "answers": False,
        },
        [
            ("topics", "error", "/arm/states"),
            ("topics", "error", "as geometry_msgs/msg/PoseStamped"),
            ("QoS", "error", "transient local"),
            ("controller", "error", "does not answer"),
        ],
    ),
    "names": (
        {"names": [f"fr3_joint{number}" for number in range(1, 8)], "frame": "camera"},
        [
            ("joint names", "error", "only of finger, fr3_joint1"),
            ("sightings", "error", "'camera'"),
        ],
    ),
    "clocks": (
        {"clock_lead": 2.0, "last_joint": -1.0},
        [
            ("clock", "error", "stamped +"),
            ("sightings", "error", "Clocks disagree"),
            ("home", "error", "panda_joint7 is farthest from it, at 1.00 rad"),
        ],
    ),
    "slow": (
        {"joint_period": 0.5, "ball_period": 0.04, "offset": (0.03, 0, -0.4)},
        [
            ("joint rate", "error", "2 Hz"),
            ("ball rate", "warning", "expects 58 Hz"),
            ("hanging ball", "warning", "beside"),
        ],
    ),
    "dead": (
        {"last_joint": math.nan, "swing": 0.0},
        [("joint states", "error", "not finite"), ("sightings", "error", "frozen")],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_fault_is_found_with_its_fix(rig, case, monkeypatch):
    faults, expected = CASES[case]
    for module in (surveyor, controller_reader) if case == "wiring" else ():
        monkeypatch.setattr(module, "PATIENCE", 1.0)
    with StandIn(rig, **faults) as stand_in:
        problems = examine(rig, stand_in.namespace)
    for check, level, words in expected:
        found = [each.message + each.fix for each in problems if each[:2] == (check, level)]
        assert any(words in text for text in found), (check, problems)
    errors = {each.check for each in problems if each.level == "error"}
    assert errors == {check for check, level, _ in expected if level == "error"}, problems


def test_sim_node_is_a_healthy_rig(rig, tmp_path):
    namespace = f"/sim/test_{secrets.token_hex(4)}"
    simulation = start_node("sim_node", namespace, tmp_path / "sim.log")
    try:
        settings, deadline = load_settings([], CHANGES[1:3]), time.monotonic() + 120
        while not surveyor.survey_rig(settings, namespace, 0.2).sightings:
            assert time.monotonic() < deadline, (tmp_path / "sim.log").read_text()
        findings = list(check_live_rig(settings, rig, namespace, is_needed=True))
    finally:
        simulation.kill()
        simulation.wait()
    assert "hanging ball" in [each.check for each in findings]
    assert [each for each in findings if each.level == "error"] == []


@pytest.mark.parametrize(("is_needed", "level"), [(True, "error"), (False, "warning")])
def test_no_rig_is_an_error_only_if_one_is_asked_for(rig, monkeypatch, is_needed, level):
    monkeypatch.setattr(surveyor, "PATIENCE", 0.0)
    (problem,) = examine(rig, "/sim/nobody", is_needed=is_needed)
    assert problem[:2] == ("live rig", level)


def test_missing_and_old_libraries_are_named():
    wanted = map(Requirement, ["numpy>=1", "numpy>=99", "not-there"])
    fixes = [each.fix for each in install_checks.check_libraries(list(wanted))]
    assert fixes == ["pip install 'numpy>=99'", "pip install 'not-there'"]


def test_a_cache_that_cannot_be_written_is_found(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert install_checks.check_cache()[:2] == ("Numba", "warning")


def test_libraries_that_crash_are_findings(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("import os; os._exit(9)")
    (tmp_path / "std_srvs.py").write_text("raise ImportError('built for another Python')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    process = rl_robot("doctor", "--live")
    assert process.returncode == 1
    assert "error    PyTorch       It ended with 9" in process.stdout
    assert "error    ROS           ImportError: built for another Python" in process.stdout


def test_a_bad_config_is_bad_input():
    process = rl_robot("doctor", "--set", "rig.string_length=40")
    assert (process.returncode, process.stdout) == (2, "")
