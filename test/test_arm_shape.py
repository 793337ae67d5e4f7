"""The limiter's capsules against the arm's collision geometry, and how the arm is mounted."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybullet
import pybullet_data
import pytest
import trimesh
import yaml
from conftest import PROJECT, SIX_JOINTS, make_rig, sample

from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.packing import pack, unpack
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.policies.policy_file import read_policy, save_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.robots.kinematics import pose_at
from rl_robot.robots.settings import LATER_KEYS
from rl_robot.robots.urdf import locate
from rl_robot.runtime.run_folder import RunRequest
from rl_robot.tasks.rig import Rig

STORED_POLICY = PROJECT / "test" / "data" / "stored" / "0.2.0" / "policies" / "mlp.safetensors"
BARE = SIX_JOINTS.with_suffix(".urdf").read_text()
FITTED = "rig.arm.link_radius=null"
# Each link's origin and geometry. The forearm stands off its axis, as a UR's does.
SOLIDS = {
    "stand": ('xyz="0 0 0.1"', '<cylinder radius="0.1" length="0.2"/>'),
    "turn_link": ('xyz="0 0 0.05"', '<box size="0.1 0.12 0.2"/>'),
    "shoulder_link": ('xyz="0 0.15 0.22" rpy="0 0.1 0"', '<cylinder radius="0.05" length="0.5"/>'),
    "elbow_link": ('xyz="0.22 0.1 0"', '<mesh filename="forearm.stl" scale="0.001 0.001 0.001"/>'),
    "wrist_pitch_link": ('xyz="0.05 0 0"', '<sphere radius="0.05"/>'),
    "wrist_yaw_link": ('xyz="0.04 0 0"', '<box size="0.08 0.04 0.04"/>'),
    "wrist_roll_link": ('xyz="0.02 0 0"', '<sphere radius="0.02"/>'),
}


def collision(origin, geometry):
    return f"<collision><origin {origin}/><geometry>{geometry}</geometry></collision>"


def joint(parent, child, origin="", kind="fixed"):
    return (
        f'<joint name="{child}_mount" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin {origin}/><axis xyz="0 0 1"/>'
        '<limit lower="-2" upper="2" velocity="1" effort="1"/></joint>'
    )


def camera(kind="fixed", geometry='<box size="0.06 0.04 0.04"/>'):
    """On a bracket on the forearm."""
    return (
        f'<link name="bracket"/>{joint("elbow_link", "bracket", "xyz=" + repr("0.1 0 0.1"))}'
        f"""<link name="camera">{collision('xyz="0.05 0 0.08"', geometry)}</link>"""
        + joint("bracket", "camera", 'rpy="0.3 0 0"', kind)
    )


def solid_arm(folder, more="", slider=None, **solids):
    """The assignment that gives the six-joint arm this geometry."""
    robot = ElementTree.fromstring(BARE.replace("</robot>", f"{more}</robot>"))
    for each in robot.findall(f"joint[@name='{slider}']"):
        each.set("type", "prismatic")
        each.find("limit").attrib.update(lower="-0.2", upper="0.3")
    for link in robot.findall("link"):
        if solid := (SOLIDS | solids).get(link.get("name")):
            link.append(ElementTree.fromstring(collision(*solid)))
    trimesh.creation.box((440, 70, 60)).export(folder / "forearm.stl")
    ElementTree.ElementTree(robot).write(folder / "arm.urdf")
    return f"rig.arm.urdf={folder}/arm.urdf"


def six_joints(*assignments):
    return make_rig(FITTED, *assignments, files=[SIX_JOINTS])


def outside_capsules(rig, last_link):
    """The farthest that PyBullet finds the URDF's surface outside them, over random poses (m)."""
    client, random = pybullet.connect(pybullet.DIRECT), np.random.default_rng(0)
    on = {"physicsClientId": client}
    flags = pybullet.URDF_USE_IMPLICIT_CYLINDER | pybullet.URDF_IGNORE_VISUAL_SHAPES
    arm = pybullet.loadURDF(str(locate(rig.settings.rig.arm.urdf)), flags=flags, **on)
    infos = [pybullet.getJointInfo(arm, at, **on) for at in range(pybullet.getNumJoints(arm, **on))]
    links = {info[12].decode(): info[0] for info in infos}
    worst, count = -np.inf, len(rig.home) + 1
    for _ in range(8):
        positions = random.uniform(rig.limits.lower, rig.limits.upper)
        for index in links.values():
            pybullet.resetJointState(arm, index, random.uniform(-2, 2), **on)
        for each, position in zip(rig.chain.joints, positions, strict=True):
            pybullet.resetJointState(arm, links[each.child], position, **on)
        points = pose_at(rig.record.arm, positions).points[: count + 1]
        targets = points[random.integers(count + 1, size=3000)] + random.normal(0, 0.12, (3000, 3))
        hits = pybullet.rayTestBatch(targets + random.normal(size=(3000, 3)), targets, **on)
        surface = np.array([hit[3] for hit in hits if hit[0] == arm and hit[1] <= links[last_link]])
        assert len(surface) > 100
        offsets, spans = surface[:, None] - points[:-1], np.diff(points, axis=0)
        shares = ((offsets * spans).sum(2) / ((spans**2).sum(1) + 1e-12)).clip(0, 1)
        outside = np.linalg.norm(offsets - shares[..., None] * spans, axis=2) - rig.link_radii
        worst = max(worst, outside.min(axis=1).max())
    pybullet.disconnect(client)
    return worst


def assert_snug(rig, last_link):
    assert -0.01 < outside_capsules(rig, last_link) < 0.002  # PyBullet pads meshes


@pytest.mark.parametrize(("arm", "last"), [("panda", "panda_link8"), ("iiwa14", "lbr_iiwa_link_7")])
def test_a_ready_arms_capsules_are_those_fitted_to_its_meshes(arm, last):
    ready = make_rig(f"rig.arm={arm}")
    assert_snug(ready, last)
    copy = f"rig.arm.urdf={locate(ready.settings.rig.arm.urdf)}"
    assert make_rig(f"rig.arm={arm}", copy).link_radii.tolist() == ready.link_radii.tolist()


def test_the_ready_arms_are_known_without_reading_a_mesh():
    program = (
        "import sys; from conftest import make_rig;"
        "arms = 'panda', 'fr3', 'ur5e', 'iiwa14';"
        "doubts = {make_rig(f'rig.arm={arm}').unknown_shape for arm in arms};"
        "print(doubts, 'trimesh' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=PROJECT / "test")
    assert output == b"{''} False\n"


@pytest.mark.parametrize(
    "change",
    [{}, {"more": camera()}, {"more": camera("revolute")}, {"slider": "wrist_yaw"}],
    ids=["plain", "fixed camera", "turning camera", "slider"],
)
def test_fitted_capsules_enclose_the_geometry_in_every_pose(tmp_path, change):
    rig = six_joints(solid_arm(tmp_path, **change))
    assert_snug(rig, "camera" if "more" in change else "tool")
    assert not rig.unknown_shape


@pytest.mark.parametrize("name", ["forearm.obj", "forearm.dae", "ascii.stl"])
def test_each_format_of_mesh_gives_the_same_capsules(tmp_path, name):
    expected, forearm = six_joints(solid_arm(tmp_path)), trimesh.creation.box((440, 70, 60))
    forearm.export(tmp_path / name, "stl_ascii" if name == "ascii.stl" else None)
    scale = 'scale="0.001 0.001 0.001"'
    if name.endswith(".dae"):  # which says its own unit
        text, scale = (tmp_path / name).read_text(), ""
        unit = '<unit name="millimeter" meter="0.001"/></asset>'
        (tmp_path / name).write_text(text.replace("</asset>", unit, 1))
    mesh = SOLIDS["elbow_link"][0], f'<mesh filename="{name}" {scale}/>'
    rig = six_joints(solid_arm(tmp_path, elbow_link=mesh))
    np.testing.assert_allclose(rig.link_radii, expected.link_radii, atol=2e-4)
    assert not rig.unknown_shape


def test_radii_that_are_too_small_are_refused_with_those_that_would_do(tmp_path):
    urdf = solid_arm(tmp_path, camera())
    with pytest.raises(InputError, match=r"stand by 20\.0 mm.* camera by") as refusal:
        six_joints(urdf, f"rig.arm.link_radius={[0.08] * 7}")
    enough = str(refusal.value).partition("Give ")[2].partition(", or")[0]
    assert_snug(six_joints(urdf, f"rig.arm.link_radius={enough}"), "camera")


@pytest.mark.parametrize("arm", ["panda", "fr3", "ur5e", "iiwa14"])
def test_a_ready_arms_radii_may_be_widened_and_not_narrowed(arm):
    radii = make_rig(f"rig.arm={arm}").link_radii
    wider = make_rig(f"rig.arm={arm}", f"rig.arm.link_radius={(radii + 0.005).tolist()}")
    np.testing.assert_allclose(wider.link_radii, radii + 0.005)
    with pytest.raises(InputError, match="sticks out"):
        make_rig(f"rig.arm={arm}", f"rig.arm.link_radius={(radii - 0.02).tolist()}")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"elbow_link": None}, "elbow_link has no collision geometry"),
        ({"elbow_link": ("", '<mesh filename="lost.stl"/>')}, "cannot be found, lost.stl"),
        ({"elbow_link": ("", '<mesh filename="arm.urdf"/>')}, "cannot be read"),
        ({"more": camera(geometry='<mesh filename="lost.stl"/>')}, "camera has a mesh"),
    ],
)
def test_one_unread_link_leaves_the_shape_unknown_until_radii_are_given(
    tmp_path, change, complaint
):
    urdf = solid_arm(tmp_path, **change)
    assert complaint in six_joints(urdf).unknown_shape
    assert not six_joints(
        urdf, f"rig.arm.link_radius={[0.11, 0.2, 0.25, 0.2] + [0.08] * 3}"
    ).unknown_shape
    with pytest.raises(InputError, match="shoulder_link by"):  # what can be read is still checked
        six_joints(urdf, f"rig.arm.link_radius={[0.11, 0.2, 0.1, 0.2] + [0.08] * 3}")


def test_a_ready_arms_capsules_serve_only_for_that_arm(tmp_path):
    makers = sample("ur5e.urdf")
    assert not make_rig("rig.arm=ur5e", f"rig.arm.urdf={makers}").unknown_shape
    (tmp_path / "longer.urdf").write_text(makers.read_text().replace("-0.425", "-0.6127"))
    assert make_rig("rig.arm=ur5e", f"rig.arm.urdf={tmp_path}/longer.urdf").unknown_shape


def test_radii_do_not_vouch_for_the_urdf_of_a_later_file(tmp_path):
    (tmp_path / "other.urdf").write_text(BARE.replace("0.45", "0.5"))
    (tmp_path / "other.yaml").write_text("rig.arm.urdf: other.urdf")
    assert not make_rig(files=[SIX_JOINTS, SIX_JOINTS]).unknown_shape
    assert make_rig(files=[SIX_JOINTS, tmp_path / "other.yaml"]).unknown_shape


def test_radii_follow_a_urdf_that_was_moved(tmp_path):
    (tmp_path / SIX_JOINTS.name).write_text(SIX_JOINTS.read_text())
    moved = f"rig.arm.urdf={SIX_JOINTS.with_suffix('.urdf')}"
    assert not make_rig(moved, files=[tmp_path / SIX_JOINTS.name]).unknown_shape


def test_naming_the_arm_again_keeps_its_wider_radii(tmp_path):
    (tmp_path / "cables.yaml").write_text(f"rig.arm: {{name: panda, link_radius: {[0.16] * 8}}}")
    assert make_rig("rig.arm=panda", files=[tmp_path / "cables.yaml"]).link_radii.min() == 0.16
    assert make_rig("rig.arm=ur5e", files=[tmp_path / "cables.yaml"]).link_radii.max() < 0.16


@pytest.mark.parametrize(
    "arm",
    [
        f"{{name: ur5e, link_radius: {[0.125] * 7}}}",
        "{name: ur5e, link_radius: [0.1, 0.08, 0.1, 0.15, 0.1, 0.06, 0.05],"  # as in 0.2.0
        " link_shift: [0, 0.138, 0.1, -0.083, 0, 0]}",
    ],
)
def test_a_run_with_radii_resumes_with_its_arms_config(tmp_path, arm):
    stored = load_settings([], ["rig.arm=ur5e"]).model_dump(mode="json")
    stored["rig"]["arm"] |= yaml.safe_load(arm)
    for key in LATER_KEYS:  # which 0.2.0 did not have
        del stored["rig"]["arm"][key]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(stored))
    resumed = RunRequest([], ["rig.arm=ur5e"], resume=tmp_path).settings()
    assert resumed == load_settings([tmp_path / "config.yaml"])
    assert not Rig(resumed.task_settings).unknown_shape


def saved(path, rig, earlier_arm=None):
    """A policy's file. With `earlier_arm`, as 0.2.0 wrote it, and with these keys of the arm."""
    save_policy(path, read_policy(STORED_POLICY).policy, RigProblem(rig), Settings())
    if earlier_arm is not None:
        header, arrays = unpack(path.read_bytes())
        header.pop("shape", None)
        for key in LATER_KEYS:
            del header["task"]["rig"]["arm"][key]
        header["task"]["rig"]["arm"] |= earlier_arm
        path.write_bytes(pack(header, arrays))
    return path


def deployed(path, *assignments):
    stored = read_policy(path)
    return rig_for_policy(stored.rig, load_settings([], assignments, stored.settings).task_settings)


def test_a_policy_carries_its_shape(tmp_path):
    rig = six_joints(solid_arm(tmp_path, camera()))
    policy = saved(tmp_path / "policy", rig)
    for name in ("arm.urdf", "forearm.stl"):
        (tmp_path / name).unlink()
    assert deployed(policy).record.space.radii.tolist() == rig.record.space.radii.tolist()
    np.testing.assert_array_equal(deployed(policy).home_pose.points, rig.home_pose.points)
    with pytest.raises(InputError, match="camera by"):
        deployed(policy, f"rig.arm.link_radius={[0.08] * 7}")
    assert not deployed(policy).unknown_shape


def test_a_policy_of_unknown_shape_stays_so_until_its_meshes_are_found(tmp_path):
    urdf = solid_arm(tmp_path)
    (tmp_path / "forearm.stl").unlink()
    policy = saved(tmp_path / "policy", six_joints(urdf))
    assert "forearm.stl" in deployed(policy).unknown_shape
    solid_arm(tmp_path)
    assert not deployed(policy).unknown_shape
    assert_snug(deployed(policy), "tool")


@pytest.mark.parametrize("radii", [None, [0.05] * 7])
def test_an_earlier_policy_is_fitted_or_kept_from_a_real_arm(tmp_path, radii):
    rig = six_joints(solid_arm(tmp_path, camera()))
    policy = saved(tmp_path / "policy", rig, {"link_radius": radii})
    assert_snug(deployed(policy), "camera")
    assert not deployed(policy).unknown_shape
    for name in ("forearm.stl", "arm.urdf"):
        (tmp_path / name).unlink()
        assert deployed(policy).unknown_shape


def test_an_earlier_policy_of_a_ready_arm_gets_todays_capsules(tmp_path):
    rig = make_rig("rig.arm=ur5e")
    former = {
        "link_shift": [0, 0.138, 0.1, -0.083, 0, 0],
        "link_radius": [0.1, 0.08, 0.1, 0.15, 0.1, 0.06, 0.05],
    }
    for assignments in ((), ("rig.arm=ur5e",)):
        today = deployed(saved(tmp_path / "policy", rig, former), *assignments)
        assert (today.unknown_shape, today.link_radii.tolist()) == ("", rig.link_radii.tolist())
    assert not deployed(STORED_POLICY).unknown_shape


def mounted_panda(folder, origin, *assignments):
    source = Path(pybullet_data.getDataPath(), "franka_panda")
    text = (source / "panda.urdf").read_text().replace("package://", f"{source}/")
    mount = f'<link name="world"/>{joint("world", "panda_link0", origin)}</robot>'
    (folder / "panda.urdf").write_text(text.replace("</robot>", mount))
    return make_rig("rig.arm=panda", f"rig.arm.urdf={folder}/panda.urdf", *assignments)


@pytest.mark.parametrize("base", ["panda_link0", "world", "null"])
@pytest.mark.parametrize(
    ("angles", "tilt"), [("3.14159 0 0", "180.0"), ("0 1.5708 0", "90.0"), ("0.05 0 1", "2.9")]
)
def test_an_arm_that_is_not_upright_is_refused(tmp_path, base, angles, tilt):
    with pytest.raises(InputError, match=f"panda_link0 with its z axis {tilt}° from straight up"):
        mounted_panda(tmp_path, f'xyz="0 0 2" rpy="{angles}"', f"rig.arm.base={base}")


def test_an_earlier_policy_of_a_hanging_arm_opens_and_is_kept_from_it(tmp_path):
    policy = saved(tmp_path / "policy", mounted_panda(tmp_path, ""), {})
    with pytest.raises(InputError):
        mounted_panda(tmp_path, 'xyz="0 0 2" rpy="3.14159 0 0"')
    assert "Ceiling" in deployed(policy).unknown_shape


def test_a_foot_that_a_fixed_joint_turns_upright_is_accepted(tmp_path):
    y_is_up = BARE.replace('xyz="0 0 0.3"', 'xyz="0 0.3 0" rpy="-1.5707963 0 0"')
    mount = f"""<link name="table"/>{joint("table", "stand", 'rpy="1.5707963 0 0"')}</robot>"""
    (tmp_path / "arm.urdf").write_text(y_is_up.replace("</robot>", mount))
    rig = six_joints(f"rig.arm.urdf={tmp_path}/arm.urdf")
    np.testing.assert_allclose(rig.home_pose.tool, six_joints().home_pose.tool, atol=1e-6)


def test_a_raised_arm_must_say_what_it_stands_on(tmp_path, rig):
    raised = 'xyz="0 0 0.5" rpy="0 0 1"'
    on_table = mounted_panda(tmp_path, raised)
    np.testing.assert_allclose(on_table.home_pose.tool, rig.home_pose.tool)
    assert not on_table.unknown_shape
    in_the_air = mounted_panda(tmp_path, raised, "rig.arm.base=null")
    assert "rig.arm.base=panda_link0" in in_the_air.unknown_shape

    column = collision('xyz="0 0 0.25"', '<cylinder radius="0.15" length="0.5"/>')
    pedestal = f'<link name="pedestal">{column}</link>{joint("pedestal", "stand", raised)}'
    on_pedestal = six_joints(solid_arm(tmp_path, pedestal))
    assert not on_pedestal.unknown_shape
    assert_snug(on_pedestal, "tool")
