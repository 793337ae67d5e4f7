"""Both simulations against closed forms."""

import math

import numpy as np
import pytest
from conftest import NO_VARIATION, make_rig, put_ball
from scipy.special import ellipk

from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.environment import LONGEST_PHYSICS_STEP as STEP
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.ball_in_cup.physics import advance_ball

G, LENGTH, STILL = 9.81, 0.4, (0.0, 0.0, 0.0)


def fly_in_pybullet(rig, offset, velocity, steps):
    world, path = BulletRig(rig, STEP), [offset]
    # PyBullet's velocities belong to the middle of the previous step.
    put_ball(world, offset, np.add(velocity, (0, 0, G * STEP / 2)))
    for _ in range(steps):
        world.step(rig.home)
        path.append(world.ball.position - world.tool.position)
    world.close()
    return np.array(path)


def fly_in_the_model(rig, offset, velocity, steps):
    path = [offset]
    for _ in range(steps):
        offset, velocity, _ = advance_ball(offset, velocity, STILL, STILL, STILL, LENGTH, STEP, 0.0)
        path.append(offset)
    return np.array(path)


@pytest.fixture(params=[fly_in_pybullet, fly_in_the_model])
def fly(request, rig):
    return lambda offset, velocity, seconds: request.param(
        rig, tuple(map(float, offset)), tuple(map(float, velocity)), round(seconds / STEP)
    )


def energy_height(path):
    velocities = (path[2:] - path[:-2]) / (2 * STEP)
    return path[1:-1, 2] + (velocities**2).sum(axis=1) / (2 * G)


def released_at(angle):
    return 0, LENGTH * math.sin(angle), -LENGTH * math.cos(angle)


@pytest.mark.parametrize("angle", [0.1, 1.2])
def test_pendulum_period(fly, angle):
    y = fly(released_at(angle), STILL, 8)[:, 1]
    before = np.flatnonzero((y[:-1] > 0) & (y[1:] <= 0))
    crossings = STEP * (before + y[before] / (y[before] - y[before + 1]))
    period = 4 * math.sqrt(LENGTH / G) * ellipk(math.sin(angle / 2) ** 2)
    assert np.diff(crossings).mean() == pytest.approx(period, rel=2e-4)


def test_a_swing_keeps_its_energy_and_length(fly):
    path = fly(released_at(1.2), STILL, 20)
    assert np.ptp(energy_height(path)) < 2e-4
    np.testing.assert_allclose(np.linalg.norm(path, axis=1), LENGTH, atol=2e-5)


def test_free_flight_is_a_parabola(fly):
    start, velocity = np.array([0.1, 0.2, -0.1]), np.array([0.1, -0.2, 2.0])
    path = fly(start, velocity, 0.4)
    time = STEP * np.arange(len(path))[:, None]
    np.testing.assert_allclose(path, start + velocity * time - (0, 0, G / 2) * time**2, atol=2e-5)


def test_a_string_going_taut_takes_only_the_speed_along_it(fly):
    drop = math.sqrt(LENGTH**2 - 0.3**2)
    path = fly((0, 0.3, 0), STILL, 1)
    across = math.sqrt(2 * G * drop) * 0.3 / LENGTH
    assert energy_height(path)[-1] == pytest.approx(-drop + across**2 / (2 * G), abs=0.004)
    assert np.linalg.norm(path, axis=1).max() < LENGTH + 2e-5


@pytest.mark.parametrize("speed", [1, 3, 5])
@pytest.mark.parametrize(
    ("start", "direction", "stays_inside"),
    [
        ((0, 0, 0.1), (0, 0, -1), True),
        ((0, 0, -0.06), (0, 0, 1), False),
        ((0, 0.1, 0.035), (0, -1, 0), False),
        ((0.07, 0.07, 0.035), (-0.7071, -0.7071, 0), False),
    ],
)
def test_the_ball_never_tunnels_through_the_cup(rig, speed, start, direction, stays_inside):
    for head_start in np.linspace(0, speed * STEP, 6):  # every phase against the physics step
        offset = np.array(start) - head_start * np.array(direction)
        path = fly_in_pybullet(rig, offset, speed * np.array(direction), 100)
        inside = (np.hypot(path[:, 0], path[:, 1]) < 0.035) & (path[:, 2] > 0) & (path[:, 2] < 0.07)
        assert inside[-1] if stays_inside else not inside.any()


@pytest.mark.parametrize(("lag", "delay"), [(0, 0), (0.03, 0), (0.03, 0.01)])
def test_a_joint_at_steady_speed_trails_by_lag_plus_delay(lag, delay):
    changes = f"rig.arm.servo_lag={lag}", f"episode.command_delay=[{delay}, {delay}]"
    with ArmEnv(make_rig(*NO_VARIATION, *changes)) as environment:
        environment.reset(seed=0)
        for step in range(200):
            *_, terminated, truncated, info = environment.step([0.5 * (step < 3), 0, 0])
            if step == 49:
                measured = environment.world.joint_positions()[0]
                estimated_lag = environment.attempt.controller.path.lag
            if terminated or truncated:
                break
    commanded, speed, _ = info["waypoints"][50, :, 0]
    assert (commanded - measured) / speed == pytest.approx(lag + delay, abs=2e-4)
    assert estimated_lag == pytest.approx(lag + delay, abs=2e-3)
