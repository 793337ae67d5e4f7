"""policy_node refuses an unsafe controller, and releasing the robot's stop moves nothing."""

import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

import rclpy
from action_msgs.msg import GoalStatus, GoalStatusArray
from driver_bench import COMMAND_TOPIC, Operator, start_node, swing_half_way
from mujoco_rig import MujocoRig
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from stand_in_controller import DEFAULTS, NAMES, set_up_well, tolerances
from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from rl_robot.policies.policy_file import read_policy

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
WITH_SCALING = {"driver": {"speed_scaling": "speed_scaling"}}


def refusal(bench):
    """The fault that a start ends in, with the arm still where it was."""
    before = bench.rig.joints[0]
    bench.start("calibrate")
    deadline = time.monotonic() + 20
    while bench.status["state"] == "starting" and time.monotonic() < deadline:
        bench.run(0.02)
    bench.run(2, lambda: bench.status["state"] == "fault")
    bench.run(0.02)
    assert bench.status["state"] == "fault", bench.log()
    np.testing.assert_allclose(bench.rig.joints[0], before, atol=1e-4)
    return bench.status["message"]


def start_moving(bench):
    before = bench.rig.joints[0]
    assert bench.start("calibrate"), bench.log()
    assert bench.run(9, lambda: np.abs(bench.rig.joints[0] - before).max() > 0.002), bench.log()


def motion_after_release(bench):
    """The farthest that any joint then moves (rad)."""
    rig, farthest = bench.rig, 0.0
    bench.run(1.5)
    before, rig.is_stopped, rig.slider = rig.joints[0], False, 1.0
    for _ in range(50):
        bench.run(0.01)
        farthest = max(farthest, np.abs(rig.joints[0] - before).max())
    return farthest


def test_unsafe_parameters_are_refused_by_name(make_bench):
    bench = make_bench()
    for parameters, name in [
        (DEFAULTS["jazzy"], "interpolate_from_desired_state is false"),
        (DEFAULTS["master"], "allow_trajectory_replacement is true"),
        (set_up_well("kilted") | tolerances(0.2, 0.0, 0.0), "constraints.<joint>.goal"),
    ]:
        bench.configure_controller(parameters)
        assert name in refusal(bench)
    bench.configure_controller(set_up_well("humble"))
    start_moving(bench)


def test_a_tolerance_set_at_run_time_is_refused_even_by_the_next_node(make_bench):
    rig = MujocoRig()
    rig.controller.configure(set_up_well("jazzy") | {"constraints.goal_time": 0.0})
    bench = make_bench(rig)
    assert "goal_time is 0" in refusal(bench)
    bench.set_controller_parameter("constraints.goal_time", 0.3)
    bench.restart_node()
    assert "set at run time is not in force: constraints.goal_time" in refusal(bench)
    bench.configure_controller(set_up_well("jazzy"))
    start_moving(bench)


def test_a_parameter_that_changes_in_mid_swing_ends_it(make_bench):
    bench = make_bench()
    swing_half_way(bench)
    name, namespace = bench.controller_node.get_name(), f"/arm2{bench.namespace}"
    other = rclpy.create_node(name, namespace=namespace, context=bench.context)
    bench.idle(0.3)
    other.declare_parameter("allow_trajectory_replacement", True)  # another arm's does not count
    bench.idle(0.1)
    assert not bench.run(0.1, lambda: not bench.is_running)
    bench.set_controller_parameter("allow_trajectory_replacement", True)
    bench.idle(0.1)
    assert bench.finish(0.2)["state"] == "fault"
    bench.run(0.6)
    assert bench.rig.controller.violations() == 0


@pytest.mark.parametrize("has_word", [False, True])
def test_a_subscriber_without_parameters_needs_the_users_word(make_bench, has_word):
    rig = MujocoRig()
    rig.controller.configure({"name": "bridge"})
    bench = make_bench(rig, {"driver": {"unchecked_controller": True}} if has_word else None)
    rig.controller.configure(set_up_well("jazzy"))
    if has_word:
        start_moving(bench)
    else:
        assert "driver.unchecked_controller" in refusal(bench)


def test_a_goal_of_the_controllers_action_is_a_second_commander(make_bench):
    bench, topic = make_bench(), "~/follow_joint_trajectory/_action/status"
    goals = bench.controller_node.create_publisher(GoalStatusArray, topic, LATCHED)

    def announce(status):
        goals.publish(GoalStatusArray(status_list=[GoalStatus(status=status)]))
        bench.idle(0.5)

    announce(GoalStatus.STATUS_EXECUTING)
    assert "MoveIt" in refusal(bench)
    announce(GoalStatus.STATUS_SUCCEEDED)
    start_moving(bench)
    announce(GoalStatus.STATUS_ACCEPTED)
    assert "MoveIt" in bench.finish(0.1)["message"]


def test_a_driver_that_reports_its_command_as_measured_is_refused(make_bench):
    bench = make_bench()
    hardware = '<hardware><param name="open_loop">True</param></hardware>'
    urdf = f'<robot><ros2_control>{hardware}<joint name="{NAMES[0]}"/></ros2_control></robot>'
    bench.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
    bench.idle(0.5)
    assert "Set open_loop to false" in refusal(bench)


def test_a_stop_with_soft_servos_and_noisy_encoders_is_named_and_released_calmly(make_bench):
    rig = MujocoRig(is_soft=True)
    rig.sag, rig.encoder_noise, rig.deceleration = 0.003, 2e-5, 20.0
    bench = make_bench(rig)
    bench.run(0.5)
    swing_half_way(bench)
    rig.controller.lose_tolerances()
    rig.is_stopped = True
    assert motion_after_release(bench) < 0.02
    assert "stopped" in bench.status["last_fault"]
    assert "slider" not in bench.status["last_fault"]


def test_resuming_a_paused_robot_moves_nothing(make_bench):
    bench = make_bench(config=WITH_SCALING)
    swing_half_way(bench)
    bench.rig.slider = 0.0
    assert motion_after_release(bench) < 0.002


def test_a_robot_that_slows_itself_is_not_blamed_on_the_slider(make_bench):
    bench = make_bench(config=WITH_SCALING)
    swing_half_way(bench)
    bench.rig.slider = 0.7
    fault = bench.finish(0.2)["last_fault"]
    assert "safety limit" in fault
    assert "slider" not in fault


def test_sim_node_has_the_controllers_tolerances_and_speed_scaling(trained_run, tmp_path):
    operator = Operator(tmp_path, policy=trained_run[0], dry_run=True)
    node, seen, home = operator.node, [], read_policy(trained_run[0]).rig.home
    simulation = start_node("sim_node", operator.namespace, tmp_path / "sim.log")
    node.create_subscription(JointState, "joint_states", lambda m: seen.append(m.position[0]), 10)
    commands = node.create_publisher(JointTrajectory, COMMAND_TOPIC, 1)
    slider = node.create_publisher(Float64, "simulation/speed_slider", 1)
    robot_stop = node.create_client(SetBool, "simulation/robot_stop")

    def first_joint_after(steps):
        end = len(seen) + steps
        operator.wait_for(lambda: len(seen) >= end)
        return seen[-1]

    def send(target):
        point = JointTrajectoryPoint(positions=[target, *home[1:]], velocities=[0.0] * 7)
        point.time_from_start.nanosec = 200_000_000
        commands.publish(JointTrajectory(joint_names=NAMES, points=[point]))

    try:
        operator.wait_for(lambda: seen and robot_stop.service_is_ready(), 120)
        operator.wait_for(
            lambda: commands.get_subscription_count() * slider.get_subscription_count()
        )
        first_joint_after(100)
        operator.wait_for(robot_stop.call_async(SetBool.Request(data=True)).done)
        send(0.1)
        first_joint_after(200)
        operator.wait_for(robot_stop.call_async(SetBool.Request(data=False)).done)
        assert abs(first_joint_after(50)) < 1e-3
        slider.publish(Float64(data=0.0))
        first_joint_after(25)
        send(0.1)
        assert abs(first_joint_after(100)) < 1e-3
        slider.publish(Float64(data=100.0))
        assert first_joint_after(125) == pytest.approx(0.1, abs=1e-3)
    finally:
        simulation.kill()
        operator.close()
