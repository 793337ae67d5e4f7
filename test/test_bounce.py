"""A table-tennis ball on the paddle and in the air, in both simulations, against closed forms."""

import math
from typing import NamedTuple

import numpy as np
import pybullet
import pytest
from conftest import make_rig, put_ball
from hypothesis import given
from hypothesis import strategies as st

from rl_robot.core.compiled import new_record
from rl_robot.robots.kinematics import pose_at, tool_velocity
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.environment import LONGEST_PHYSICS_STEP as STEP
from rl_robot.tasks.physics import Tool, bounce, fly

VACUUM = make_rig("task=paddle-juggle", "rig.ball_drag=0")
GRAVITY, RADIUS, RESTITUTION, FRICTION = np.array([0, 0, -9.81]), 0.02, 0.84, 0.35
INERTIA = 2 / 3  # of a hollow ball, over its mass times its squared radius
STEPS = 8  # of a strike. The impact is in the fourth.


class Strike(NamedTuple):
    velocity: tuple  # the ball's, at the impact
    lift: float = 0.0  # the paddle's speed upwards
    tilt: float = 0.0  # rad, about x


def ball_with(**fields):
    return new_record(VACUUM.layouts.ball, mass=0.0027, restitution=RESTITUTION, **fields)


def approach(strike, face_velocity, normal, phase):
    """The ball's offset and velocity at the start, and the time of its impact."""
    time = (3 + phase) * STEP
    velocity = strike.velocity - GRAVITY * time
    travel = (velocity - face_velocity) * time + GRAVITY * time**2 / 2
    return RADIUS * normal - travel, velocity, time


def rebound(velocity, face_velocity, normal):
    """Velocity and rim speed after an impact without spin, as in the textbooks."""
    relative = np.subtract(velocity, face_velocity)
    closing = -relative @ normal
    along = relative + closing * normal
    slip, most = np.linalg.norm(along), FRICTION * (1 + RESTITUTION) * closing
    rolls = most >= 2 / 5 * slip
    kept, rim_speed = (3 / 5, 3 / 5 * slip) if rolls else (1 - most / slip, 3 / 2 * most)
    return face_velocity + RESTITUTION * closing * normal + kept * along, rim_speed


def strike_in_the_model(strike, phase):
    """The paddle's velocity and normal; then the ball's velocity and rim speed after the impact."""
    face_velocity = np.array([0, 0, strike.lift])
    normal = np.array([0, -math.sin(strike.tilt), math.cos(strike.tilt)])
    offset, velocity, time = approach(strike, face_velocity, normal, phase)
    ball = ball_with(position=offset, velocity=velocity)
    tools = [Tool(n * STEP * face_velocity, face_velocity, normal) for n in range(STEPS + 1)]
    for step in range(STEPS):
        bounce(VACUUM.record, ball, tools[step], tools[step + 1], STEP)
    after = ball.velocity - GRAVITY * (STEPS * STEP - time)
    return face_velocity, normal, after, np.linalg.norm(ball.spin)


def strike_in_pybullet(strike, phase):
    arm, coupling, lead = VACUUM.record.arm, VACUUM.action_map.coupling, 25
    positions = VACUUM.home + coupling[:, 3:] @ (strike.tilt, strike.tilt)
    pose = pose_at(arm, positions)
    jacobian = np.transpose([tool_velocity(arm, pose, motion) for motion in coupling.T[:3].copy()])
    speeds = coupling[:, :3] @ np.linalg.solve(jacobian, (0, 0, strike.lift))
    world = BulletRig(VACUUM, STEP)
    # The paddle gathers speed evenly, and is at `positions` for the impact.
    shares = np.minimum(np.arange(1, lead + STEPS + 1) / (lead - 5), 1).cumsum()
    targets = positions + STEP * np.outer(shares - shares[lead + 3], speeds)
    world.reset(targets[0])
    for target in targets[:lead]:
        world.step(target)
    offset, velocity, time = approach(strike, world.tool.velocity, pose.normal, phase)
    world.ball.is_waiting = False
    # PyBullet's velocities belong to the middle of the previous step.
    put_ball(world, offset, velocity - GRAVITY * STEP / 2)
    for target in targets[lead:]:
        world.step(target)
    spin = pybullet.getBaseVelocity(world.ball_body, world.client)[1]
    world.close()
    after = world.ball.velocity - GRAVITY * ((STEPS - 1 / 2) * STEP - time)
    return np.array([0, 0, strike.lift]), pose.normal, after, RADIUS * np.linalg.norm(spin)


@pytest.mark.parametrize(
    ("simulate", "share", "least"),
    # PyBullet's integrator misplaces up to a step of gravity, which is over 2% below 2 m/s.
    [(strike_in_the_model, 0.001, 0), (strike_in_pybullet, 0.02, 9.81 * STEP)],
)
@pytest.mark.parametrize(
    "strike",
    [
        *(Strike((0, 0, -speed)) for speed in (1, 2, 3, 5)),
        Strike((0, 0, -2), lift=0.4),
        Strike((0, 0, -2), lift=-0.3),
        Strike((0, 0, -2), tilt=0.15),
        Strike((0.3, -0.2, -2.5), lift=0.3, tilt=-0.1),
        Strike((0.6, 0, -2)),  # it leaves rolling
        Strike((0, 2.5, -1)),  # it slips throughout
    ],
    ids=str,
)
def test_a_rebound_is_the_textbooks_at_every_phase_of_the_step(simulate, share, least, strike):
    for phase in (0, 0.01, 0.5, 0.99):
        face_velocity, normal, velocity, rim_speed = simulate(strike, phase)
        expected, expected_rim_speed = rebound(strike.velocity, face_velocity, normal)
        error = max(share * np.linalg.norm(expected), least)
        assert np.linalg.norm(velocity - expected) < error
        assert rim_speed == pytest.approx(expected_rim_speed, abs=error)


def test_a_face_that_is_tilting_hits_with_the_speed_of_the_point_of_contact():
    rate, lever, step = 2.0, 0.06, 0.001  # rad/s about x, m along y, s
    ball = ball_with(position=(0, lever, RADIUS + 0.001), velocity=(0, 0, -2))
    normals = [(0, -math.sin(angle), math.cos(angle)) for angle in (0, rate * step)]
    tools = [Tool((0, 0, 0), (0, 0, 0), normal) for normal in normals]
    assert bounce(VACUUM.record, ball, *tools, step) == pytest.approx(lever, abs=1e-4)
    expected = RESTITUTION * 2 + (1 + RESTITUTION) * rate * lever
    assert ball.velocity[2] == pytest.approx(expected, abs=0.005)


def test_a_ball_that_slides_slows_until_it_rolls():
    ball = ball_with(position=(0, 0, RADIUS), velocity=(1, 0, 0))
    ball.restitution, still, speeds = 0, Tool((0, 0, 0), (0, 0, 0), (0, 0, 1)), []
    for _ in range(50):
        bounce(VACUUM.record, ball, still, still, STEP)
        speeds.append(ball.velocity[0])
    expected = np.maximum(1 - FRICTION * 9.81 * STEP * np.arange(1, 51), 3 / 5)
    np.testing.assert_allclose(speeds, expected, atol=0.015)
    np.testing.assert_allclose(ball.spin, (0, 3 / 5, 0), atol=1e-6)
    assert ball.position[2] == pytest.approx(RADIUS)


@given(
    st.lists(st.floats(-3, 3), min_size=6, max_size=6),
    st.floats(0, 0.05),
    st.floats(0, 0.95),
    st.floats(-0.5, 0.5),
    st.sampled_from([0.005, 0.02]),
)
def test_a_still_face_never_adds_energy(motion, gap, restitution, tilt, step):
    normal = np.array([math.sin(tilt), 0, math.cos(tilt)])
    ball = ball_with(position=(RADIUS + gap) * normal, velocity=motion[:3], spin=motion[3:])
    ball.restitution, face, heights = restitution, Tool((0, 0, 0), (0, 0, 0), normal), []
    for _ in range(40):
        squares = ball.velocity @ ball.velocity + INERTIA * ball.spin @ ball.spin
        heights.append(ball.position[2] + squares / (2 * 9.81))
        bounce(VACUUM.record, ball, face, face, step)
    # A ball at rest falls for a step before the face stops it.
    assert (heights - np.minimum.accumulate(heights)).max() <= 9.81 * step**2 / 2 + 1e-9


def fall_in_the_model(rig, steps):
    ball = ball_with()
    for _ in range(steps):
        fly(rig.record, ball, STEP)
        yield -ball.velocity[2]


def fall_in_pybullet(rig, steps):
    world = BulletRig(rig, STEP)
    world.ball.is_waiting = False
    put_ball(world, (0, 0, 50))
    for _ in range(steps):
        world.step(rig.home)
        yield -world.ball.velocity[2]
    world.close()


@pytest.mark.parametrize("fall", [fall_in_the_model, fall_in_pybullet])
def test_a_fall_through_air_tends_to_the_terminal_speed(paddle_rig, fall):
    """From the ball's mass and size, the air's density and a drag coefficient of 0.47."""
    terminal = math.sqrt(2 * 0.0027 * 9.81 / (1.2 * 0.47 * math.pi * RADIUS**2))
    times = STEP * np.arange(1, 1001)
    expected = terminal * np.tanh(9.81 * times / terminal)
    np.testing.assert_allclose(list(fall(paddle_rig, len(times))), expected, rtol=0.003)
