import json

import numpy as np
import onnxruntime
import pytest
from conftest import make_rig, rl_robot
from scipy.interpolate import BPoly

from rl_robot.config.settings import Settings
from rl_robot.deploy import motion as stream
from rl_robot.deploy.calibration import Calibration, fit_sensor
from rl_robot.deploy.controller_checks import safe_parameters
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.joint_monitor import JointMonitor
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.simulated_driver import SimulatedDriver
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.deploy.trajectory_controller import TrajectoryController
from rl_robot.policies.policy_file import read_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.runtime.actor import Actor, Job
from rl_robot.runtime.evaluator import evaluate
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.ball_in_cup.pendulum import Pendulum

AT_ZERO = np.zeros((2, 2))


def make_controller():
    """With the real one's defaults, so that no tolerance is checked."""
    parameters = safe_parameters(["a", "b"])
    parameters |= {name: 0.0 for name in parameters if name.startswith("constraints.")}
    return TrajectoryController(parameters | {"interpolate_from_desired_state": False}, AT_ZERO[0])


@pytest.mark.parametrize("orders", [1, 2, 3])
def test_the_controller_interpolates_as_scipy_does(orders):
    states = np.random.default_rng(0).normal(size=(4, 3, 2))
    states[-1, 1], times = 0, [0, 0.3, 0.5, 1.0]
    points = [
        (time, *state[:orders], *[[]] * (3 - orders))
        for time, state in zip(times, states, strict=True)
    ]
    controller = make_controller()
    controller.accept(["b", "a"], 10.0, points, 10.1, AT_ZERO)
    spline = BPoly.from_derivatives(times, states[:, :orders, ::-1])
    for time in np.linspace(0.1, 1.2, 23):
        command = controller.update(10 + time, AT_ZERO[0])
        np.testing.assert_allclose(command, spline(min(time, 1)), atol=1e-9)


def test_a_first_point_in_the_future_starts_from_the_measured_state():
    controller = make_controller()
    controller.accept(["a", "b"], 5.0, [(1.0, [3, 3], [], [])], 5.0, np.array([[1, 2], [0, 0]]))
    np.testing.assert_allclose(controller.update(5.5, AT_ZERO[0]), [2, 2.5])


@pytest.mark.parametrize(
    ("names", "points", "complaint"),
    [
        ("a", [(2, [1], [], [])], "joints"),
        ("ab", [], "no points"),
        ("ab", [(2, [1, 1], [], [])] * 2, "increase"),
        ("ab", [(2, [1, 1], [0, 1e-9], [])], "velocity"),
        ("ab", [(0.5, [1, 1], [], [])], "past"),
    ],
)
def test_the_controller_rejects_what_the_real_one_does(names, points, complaint):
    with pytest.raises(ValueError, match=complaint):
        make_controller().accept(list(names), 0.0, points, 1.0, AT_ZERO)


def test_the_simulated_driver_follows_with_lag_and_delay():
    rig = make_rig("rig.arm.servo_lag=0.03", "episode.command_delay=[0.006, 0.006]")
    driver = SimulatedDriver(rig, safe_parameters("abcdefg"), seed=0)
    ramp = [(0, rig.home, [], []), (2, rig.home + 0.2, [], [])]
    driver.controller.accept(list("abcdefg"), 0.0, ramp, 0.0, driver.state)
    sightings = sum(len(driver.step()) for _ in range(250))
    driver.world.close()
    np.testing.assert_allclose(driver.state[0], rig.home + 0.1 * (1 - 0.036), atol=2e-5)
    assert 108 < sightings < 121


def test_joints_may_be_split_over_messages():
    joints = JointMonitor(["a", "b"], timeout=0.1)
    joints.add(["b", "gripper"], [2.0, np.nan], 1.0, 1.0)
    with pytest.raises(Fault, match="Joint a is missing"):
        joints.check(1.0)
    joints.add(["a"], [1.0], 1.01, 1.01)
    joints.check(1.02)
    assert joints.positions.tolist() == [1, 2]


def test_calibration_refuses_a_mirrored_sensor(rig):
    time = np.arange(0, 20, 0.02)[:, None]
    cups = np.hstack([time, 0.08 * np.sin(time * [0.7, 1.0, 1.3])])
    with pytest.raises(Fault, match="right-handed"):
        fit_sensor(cups, cups * [1, 1, -1, 1], Pendulum(rig, None))


@pytest.mark.parametrize("rate", [30, 240])
def test_the_default_policy_catches_at_other_sensor_rates(trained_run, rate):
    policy = read_policy(trained_run[0]).policy
    problem = RigProblem(make_rig(f"sensing.rate={rate}"))
    assert evaluate(policy, problem, 20, seed=0).success_rate >= 0.9


def test_onnx_gives_the_same_actions(trained_run, tmp_path):
    path = tmp_path / "policy.onnx"
    assert json.loads(rl_robot("export", trained_run[0], "--onnx", path, "--json").stdout)
    assert rl_robot("export", trained_run[0], "--onnx", path).returncode == 2  # never overwrites
    stored = read_policy(trained_run[0])
    policy, rig = stored.policy, stored.rig
    with ArmEnv(rig) as environment:
        episode = Actor(environment).run(Job(policy, []), seed=0)
    session = onnxruntime.InferenceSession(path)
    actions, accelerations = session.run(None, {"observation": episode.observations[:-1]})
    np.testing.assert_allclose(actions, episode.actions, atol=1e-5, rtol=0)
    first, second, fourth = 0.95 * np.transpose(actions * [15, 7.5, 12.5])
    expected = np.transpose([first, second, fourth, second - fourth])
    np.testing.assert_allclose(accelerations[:, [0, 1, 3, 5]], expected, atol=1e-4)


def test_no_move_compiles_a_kernel_while_the_arm_waits(rig):
    """Numba compiles again for each new layout of an array, which takes seconds."""

    def signatures():
        return {name: list(getattr(each, "signatures", ())) for name, each in vars(stream).items()}

    station = Supervisor(Settings(), rig).station
    before, motion = signatures(), stream.Motion(rig, rig.home, 0.0)
    list(Calibration(station).routine().moves(motion))
    strided = np.zeros((len(rig.home), 2), np.float32)[:, 0]
    motion.perceive(0, (rig.home + strided).astype(np.float32))
    motion.accelerate(strided)
    motion.act(strided[:3])
    motion.see(0, (0, 0, 1), 0)
    assert signatures() == before


def test_onnx_gives_the_accelerations_of_an_arm_that_tilts(juggling_run, paddle_rig, tmp_path):
    exported = rl_robot("export", juggling_run, "--onnx", tmp_path / "policy.onnx")
    assert exported.returncode == 0, exported.stderr
    observation = np.zeros((1, paddle_rig.observation_size), np.float32)
    observation[0, paddle_rig.entries["ball_offset"]] = 0.03, 0.03, 0.2
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    action, accelerations = session.run(None, {"observation": observation})
    assert np.abs(action[0, 3:]).min() > 0.001
    motion = Motion(paddle_rig, paddle_rig.home, 0.0)
    motion.act(action[0] / 4)  # so that no joint is at its limit
    np.testing.assert_allclose(4 * motion.end_state()[2], accelerations[0], atol=1e-4)
