import numpy as np
import pybullet
import pytest
from conftest import SIX_JOINTS, make_rig
from hypothesis import given
from hypothesis import strategies as st

from rl_robot.core.compiled import new_record
from rl_robot.robots.audit import count_violations, interpolate_waypoints
from rl_robot.robots.command import COMMAND, fixed_until, sample_command, start_command
from rl_robot.robots.kinematics import pose_at
from rl_robot.robots.limiter import LIMITER_SCRATCH, extend_command
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.environment import ArmEnv

WALL = "rig.keep_out=[{low: [-1, 0.6, 0], high: [1, 0.7, 2]}]"
RIGS = {
    "panda": make_rig(),
    "wall": make_rig(WALL),
    "low jerk": make_rig(f"rig.arm.max_jerk={[150] * 7}", "control.rate=100"),
    "six joints": make_rig(files=[SIX_JOINTS]),
    **{arm: make_rig(f"rig.arm={arm}") for arm in ("fr3", "ur5e", "iiwa14")},
}
any_number = st.one_of(st.floats(-1, 1), st.sampled_from([-1, 1]), st.floats(width=32))


def limited_waypoints(rig, requests):
    """What the limiter makes of (steps, joints) requested accelerations."""
    command, scratch = new_record(COMMAND), new_record(LIMITER_SCRATCH)
    start_command(command, rig.home, rig.period, 0)
    waypoints = np.zeros((len(requests) + 1, 3, len(rig.home)))
    waypoints[0, 0] = rig.home
    for waypoint, request in zip(waypoints[1:], requests, strict=True):
        extend_command(rig.record, command, np.array(request, float), scratch)
        sample_command(command, fixed_until(command), waypoint)
    return waypoints


def violations(rig, waypoints):
    return count_violations(interpolate_waypoints(waypoints, rig.period), rig.limits)


@pytest.mark.parametrize("name", RIGS)
@given(
    st.lists(
        st.tuples(st.lists(any_number, min_size=7, max_size=7), st.integers(1, 60)),
        min_size=1,
        max_size=8,
    )
)
def test_no_request_breaks_a_joint_limit(name, held_requests):
    rig = RIGS[name]
    requests, repeats = zip(*held_requests, strict=True)
    requests = 25 * np.repeat(requests, repeats, axis=0)[:, : len(rig.home)]
    assert violations(rig, limited_waypoints(rig, requests)) == 0


@given(
    st.lists(
        st.tuples(st.lists(any_number, min_size=3, max_size=3), st.integers(1, 60)),
        min_size=1,
        max_size=8,
    )
)
def test_no_action_breaks_a_limit(held_actions):
    actions, repeats = zip(*held_actions, strict=True)
    with ArmEnv(RIGS["wall"]) as environment:
        environment.reset(seed=0)
        for action in np.resize(np.repeat(actions, repeats, axis=0), (200, 3)):
            observation, reward, terminated, truncated, info = environment.step(action)
            assert observation in environment.observation_space
            assert np.isfinite(reward)
            if terminated or truncated:
                break
    assert info["limit_violations"] == 0


def test_nothing_touches_the_table_a_box_or_the_arm():
    """PyBullet measures the distances, on the meshes."""
    rig, random = RIGS["wall"], np.random.default_rng(0)
    requests = random.uniform(-20, 20, (150, 7)).repeat(40, axis=0)
    world, nearest_wall, lowest = BulletRig(rig, 0.004), np.inf, np.inf
    for positions in limited_waypoints(rig, requests)[::4, 0]:
        world.reset(positions)
        for obstacle in world.obstacles:
            near = pybullet.getClosestPoints(
                world.arm, obstacle, 0.015, physicsClientId=world.client
            )
            assert all(point[3] == -1 for point in near)  # only the base
        near = pybullet.getClosestPoints(world.arm, world.arm, 0.0, physicsClientId=world.client)
        assert not [point[3:5] for point in near if abs(point[3] - point[4]) > 1]
        _, y, z = world.tool.position
        nearest_wall, lowest = min(nearest_wall, 0.6 - y), min(lowest, z)
    world.close()
    ball_reach = 0.41 + 0.02
    assert ball_reach < lowest < ball_reach + 0.06
    assert ball_reach < nearest_wall < ball_reach + 0.06


def test_a_joint_uses_all_of_its_range_and_speed(rig):
    waypoints = limited_waypoints(rig, np.tile([99, 0, 0, 0, 0, 0, 0], (150, 1)))[:, :, 0]
    np.testing.assert_allclose(waypoints.max(axis=0), (2.8973 - 0.05, 0.95 * 2.175, 0.95 * 15))
    np.testing.assert_allclose(waypoints[-1], (2.8973 - 0.05, 0, 0), atol=1e-9)


def test_a_request_that_is_not_finite_brakes(rig):
    requests = np.vstack([np.tile([9, 0, 0, 0, 0, 0, 9], (12, 1)), np.full((12, 7), np.nan)])
    velocities = limited_waypoints(rig, requests)[:, 1]
    assert velocities[12, 0] > 1.9
    np.testing.assert_allclose(velocities[-1], 0, atol=1e-9)


def test_the_cup_stays_upright_under_full_actions(rig):
    with ArmEnv(rig) as environment:
        environment.reset(seed=0)
        for action in np.repeat([[1, 1, 1], [-1, -1, -1], [1, 1, 1], [0, 0, 0]], 15, axis=0):
            environment.step(action)
            assert pose_at(rig.record.arm, environment.world.joint_positions()).normal[2] > 0.999


@pytest.mark.parametrize(
    ("first_joint", "expected"),
    [
        (lambda t: 0.5 * np.sin(4 * t), 0),
        (lambda t: 2.9 + 0 * t, 1000),  # position
        (lambda t: 2.2 * t, 999),  # speed
        (lambda t: 0.1 * np.cos(13 * t), "some"),  # acceleration, 16.9 at its peaks
        (lambda t: 2e-5 * np.sin(800 * t), "some"),  # jerk alone
        (lambda t: np.where(t == 0, np.nan, 0), 4),
    ],
)
def test_the_audit_counts_a_bad_path(rig, first_joint, expected):
    positions = np.tile(rig.home, (1000, 1))
    positions[:, 0] = first_joint(np.arange(1000) / 1000)
    count = count_violations(positions, rig.limits)
    assert 0 < count < 1000 if expected == "some" else count == expected


def test_interpolation_reproduces_a_quintic():
    quintic, knots = np.polynomial.Polynomial([1, -2, 3, -4, 5, -6]), np.arange(11) * 0.02
    waypoints = np.stack([quintic.deriv(order)(knots) for order in range(3)], axis=1)[..., None]
    positions = interpolate_waypoints(waypoints, 0.02)[:, 0]
    np.testing.assert_allclose(positions, quintic(np.arange(200) / 1000), atol=1e-12)
