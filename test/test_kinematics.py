import numpy as np
import pybullet
import pytest
from conftest import SIX_JOINTS, make_rig, sample

from rl_robot.core.errors import InputError
from rl_robot.robots.kinematics import pose_at, tool_velocity
from rl_robot.robots.urdf import parse_chain
from rl_robot.simulation.bullet import BulletRig


def ur5e():
    return make_rig(
        f"rig.arm={{urdf: {sample('ur5e.urdf')}, flange: tool0, cup_opening: [0, 1, 0],"
        " home: [0, -1.9, 1.0, -2.2416, -1.5708, 0], max_acceleration: [9, 9, 9, 9, 9, 9]}",
        "rig.arm.cup_opening=[0, -1, 0]",
        "rig.string_length=0.3",
    )


@pytest.fixture(params=["panda", "six joints", "slider", "ur5e"])
def any_rig(request, tmp_path):
    if request.param == "slider":
        urdf = SIX_JOINTS.with_suffix(".urdf").read_text()
        slider = urdf.replace('"wrist_roll" type="revolute"', '"wrist_roll" type="prismatic"')
        (tmp_path / "slider.urdf").write_text(slider)
        return make_rig(f"rig.arm.urdf={tmp_path}/slider.urdf", files=[SIX_JOINTS])
    if request.param == "ur5e":
        return ur5e()
    return make_rig(files=[SIX_JOINTS] if request.param == "six joints" else [])


def test_home_is_where_the_task_says(rig):
    np.testing.assert_allclose(rig.home_pose.tool, (0.455, 0, 0.915), atol=1e-3)
    np.testing.assert_allclose(rig.home_pose.normal, (0, 0, 1), atol=1e-4)


def test_cup_pose_matches_pybullet(any_rig):
    world = BulletRig(any_rig, 0.004)
    for positions in np.random.default_rng(0).uniform(-2, 2, (20, len(any_rig.home))):
        world.reset(positions)
        pose = pose_at(any_rig.record.arm, positions)
        np.testing.assert_allclose(pose.tool, world.tool.position, atol=1e-6)
        np.testing.assert_allclose(pose.normal, world.tool.normal, atol=1e-6)
    world.close()


def test_cup_velocity_matches_finite_differences(any_rig):
    arm = any_rig.record.arm
    positions, velocities = np.random.default_rng(1).normal(size=(2, len(any_rig.home)))
    ahead, behind = (pose_at(arm, positions + sign * 1e-6 * velocities).tool for sign in (1, -1))
    velocity = tool_velocity(arm, pose_at(arm, positions), velocities)
    np.testing.assert_allclose(velocity, (ahead - behind) / 2e-6, atol=1e-7)


def test_action_map_keeps_the_cup_upright(any_rig):
    for offsets in np.random.default_rng(2).uniform(-0.6, 0.6, (20, 3)):
        pose = pose_at(any_rig.record.arm, any_rig.home + any_rig.action_map.coupling @ offsets)
        assert pose.normal[2] > 0.9999


def test_capsules_enclose_the_pandas_meshes(rig):
    world, points = BulletRig(rig, 0.004), rig.home_pose.points
    starts, spans = points[:8], np.diff(points[:9], axis=0)
    rays = np.random.default_rng(3).uniform((-0.5, -0.4, 0.01), (0.42, 0.4, 1.2), (2, 8000, 3))
    hits = pybullet.rayTestBatch(rays[0], rays[1], physicsClientId=world.client)
    surface = np.array(
        [hit[3] for hit in hits if hit[0] == world.arm and hit[1] != world.tool_link]
    )
    world.close()
    offsets = surface[:, None] - starts
    shares = ((offsets * spans).sum(2) / ((spans**2).sum(1) + 1e-12)).clip(0, 1)
    outside = np.linalg.norm(offsets - shares[..., None] * spans, axis=2) - rig.link_radii
    assert len(surface) > 1000
    assert outside.min(axis=1).max() < 0.002  # PyBullet pads meshes by a millimetre


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("</robot>", "", "no element found"),
        ('"tool"', '"other"', "no link 'tool'"),
        ('xyz="0 0 0.3"', 'xyz="0 0 ${height}"', "xacro"),
        ('xyz="0 0 0.3"', 'xyz="0 0.3"', "three numbers"),
        ('<axis xyz="0 0 1"/>', '<axis xyz="0 0 0"/>', "no axis"),
        ('"turn" type="revolute"', '"turn" type="floating"', "'turn'"),
        ('<parent link="stand"/>', '<parent link="tool"/>', "in a loop"),
    ],
)
def test_bad_urdf_is_refused(old, new, complaint):
    urdf = SIX_JOINTS.with_suffix(".urdf").read_text().replace(old, new)
    with pytest.raises(InputError, match=complaint):
        parse_chain(urdf, "stand", "tool", "arm.urdf")
