"""Both simulations against closed forms."""

import math

import numpy as np
import pytest
from conftest import NO_VARIATION, make_rig, put_ball
from scipy.special import ellipk

from rl_robot.core.compiled import boxed
from rl_robot.deploy.moves import tool_jacobian
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.environment import LONGEST_PHYSICS_STEP as STEP
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.physics import Tool

G, LENGTH, STILL, UP = 9.81, 0.4, np.zeros(3), (0.0, 0.0, 1.0)
OUTER, WALL, DEPTH, RADIUS = 0.039, 0.004, 0.07, 0.02
VACUUM = make_rig("rig.ball_drag=0")
IDEAL = make_rig("rig.ball_drag=0", "rig.string_wraps=false")


def fly_in_pybullet(rig, offset, velocity, steps, cup_velocity=STILL):
    """The ball's path from the cup's floor. The cup gets up to speed first."""
    world, path = BulletRig(rig, STEP), [offset]
    speeds = rig.action_map.coupling @ np.linalg.solve(
        tool_jacobian(rig, rig.home_pose), cup_velocity
    )
    world.reset(rig.home - 25 * STEP * speeds)
    for step in range(-24, 1):
        world.step(rig.home + step * STEP * speeds)
    # PyBullet's velocities belong to the middle of the previous step.
    put_ball(world, offset, np.add(velocity, (0, 0, G * STEP / 2)))
    for step in range(1, steps + 1):
        world.step(rig.home + step * STEP * speeds)
        path.append(world.ball.position - world.tool.position)
    world.close()
    return np.array(path)


def fly_in_the_model(rig, offset, velocity, steps, cup_velocity=STILL):
    ball, path = boxed(rig.record.start).copy()[0], [offset]
    ball.position, ball.velocity = offset, velocity
    for step in range(steps):
        cups = [
            Tool(tuple(at * STEP * cup_velocity), tuple(cup_velocity), UP)
            for at in (step, step + 1)
        ]
        rig.task.advance(rig.record, ball, *cups, STEP)
        path.append(ball.position - cups[1].position)
    return np.array(path)


@pytest.fixture(params=[fly_in_pybullet, fly_in_the_model])
def fly(request):
    def fly(offset, velocity, seconds, rig=IDEAL, cup_velocity=STILL):
        steps = round(seconds / STEP)
        return request.param(
            rig, np.array(offset, float), velocity, steps, np.array(cup_velocity, float)
        )

    return fly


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
    path = fly(released_at(1.2), STILL, 8)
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


@pytest.mark.parametrize("cup_speed", [0, 0.3, -0.3])
def test_the_floor_gives_back_its_share_of_the_closing_speed(fly, cup_speed):
    rig = VACUUM.changed({"rig.floor_restitution": 0.7})
    height = fly((0, 0, 0.06), (0, 0, -1.5), 0.16, rig, (0, 0, cup_speed))[:, 2] - RADIUS
    impact = (1.5 + cup_speed) ** 2 + 2 * G * 0.04  # squared, in the cup's frame
    peak = height[height.argmin() :].max()
    assert math.sqrt(2 * G * peak / impact) == pytest.approx(0.7, abs=0.015)


@pytest.mark.parametrize("cup_speed", [0, 0.4])
def test_the_wall_gives_back_its_own_share(fly, cup_speed):
    y = fly((0, 0.075, 0.04), (0, -1.5, 0.2), 0.04, VACUUM, (0, cup_speed, 0))[:, 1]
    assert (y[-1] - y[-3]) / (2 * STEP) == pytest.approx(0.55 * (1.5 + cup_speed), rel=0.03)


def test_a_string_passes_round_the_bottom_of_the_cup(fly):
    """Below the bottom it swings about the knot, and above it about the bottom's edge."""
    path = fly((0, 0, -WALL - LENGTH), (0, 4.0, 0), 0.3, VACUUM)
    _, y, z = (path + np.array([0, 0, WALL])).T
    assert z.max() > 0.25
    lengths = np.where(z < 0, np.hypot(y, z), OUTER + np.hypot(y - OUTER, z))
    np.testing.assert_allclose(lengths, LENGTH, atol=5e-5)
    assert np.ptp(energy_height(path)) < 5e-4


def test_a_string_to_a_ball_over_the_cup_runs_up_the_wall(fly):
    height = fly((0, 0.01, 0.2), (0, 0, 4.0), 0.1, VACUUM)[:, 2]
    free = LENGTH - OUTER - WALL - DEPTH
    assert height.max() == pytest.approx(
        DEPTH + math.sqrt(free**2 - (OUTER - 0.01) ** 2), abs=0.002
    )


@pytest.mark.parametrize("mass", [0.0027, 0.024])
def test_the_air_holds_a_ball_at_its_terminal_speed(fly, mass):
    terminal = math.sqrt(2 * mass * G / (1.204 * 0.47 * math.pi * RADIUS**2))
    rig = make_rig(f"rig.ball_mass={mass}")
    z = fly((0, 0.1, 0.2), (0, 0, -terminal), 4 * STEP, rig)[:, 2]
    assert np.abs(np.diff(z, 2)).max() / STEP**2 < 0.01 * G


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
def test_the_ball_never_tunnels_through_the_cup(fly, speed, start, direction, stays_inside):
    rig = VACUUM.changed({"rig.restitution": 0.1, "rig.floor_restitution": 0.1})
    for head_start in np.linspace(0, speed * STEP, 6):  # every phase against the physics step
        offset = np.array(start) - head_start * np.array(direction)
        path = fly(offset, speed * np.array(direction), 0.2, rig)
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
