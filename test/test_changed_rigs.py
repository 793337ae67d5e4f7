"""Stored policies and runs meet a URDF that was edited, wider capsules, and other radii."""

import shutil

import numpy as np
import pytest
import yaml
from conftest import PROJECT, make_rig
from test_arm_shape import (
    STORED_POLICY,
    assert_snug,
    camera,
    collision,
    deployed,
    joint,
    saved,
    six_joints,
    solid_arm,
)

import rl_robot as api
from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.core.packing import pack, unpack
from rl_robot.recordings.sources import rig_of
from rl_robot.runtime.run_folder import RunRequest

OLD_RUN = PROJECT / "test" / "data" / "stored" / "0.2.0" / "run"
FORMER = [0.16, 0.13, 0.13, 0.12, 0.131, 0.13, 0.09, 0.091]  # the Panda's radii in 0.2.0
NEAR = {"low": [-0.5, -0.6, 0], "high": [0.1, -0.2, 0.45]}  # which those left room for


def fixed_box(name, centre, size):
    shape = collision(f'xyz="{centre}"', f'<box size="{size}"/>')
    return f'<link name="{name}">{shape}</link>{joint("stand", name)}'


def rewrite_header(policy, change):
    header, arrays = unpack(policy.read_bytes())
    change(header)
    policy.write_bytes(pack(header, arrays))


@pytest.fixture
def policy(tmp_path):
    """Of the solid arm in the same folder."""
    return saved(tmp_path / "policy", six_joints(solid_arm(tmp_path)))


def test_a_camera_added_to_the_same_urdf_is_enclosed(tmp_path, policy):
    solid_arm(tmp_path, camera())
    assert_snug(deployed(policy), "camera")
    assert not deployed(policy).unknown_shape
    solid_arm(tmp_path, camera(geometry='<mesh filename="lost.stl"/>'))
    assert "lost.stl" in deployed(policy).unknown_shape


def test_meshes_that_are_gone_take_nothing_from_a_policys_shape(tmp_path, policy):
    radii = deployed(policy).link_radii.tolist()
    (tmp_path / "forearm.stl").unlink()
    assert (deployed(policy).link_radii.tolist(), deployed(policy).unknown_shape) == (radii, "")


@pytest.mark.parametrize(
    ("origin", "complaint"), [('rpy="3.14159 0 0"', "Ceiling"), ('xyz="0.2 0 0"', "no longer")]
)
def test_a_new_mount_in_the_same_urdf_bars_a_real_arm(tmp_path, policy, origin, complaint):
    solid_arm(tmp_path, f'<link name="world"/>{joint("world", "stand", origin)}')
    assert complaint in deployed(policy).unknown_shape


def test_radii_that_training_accepts_serve_a_stored_policy():
    radii = np.add(FORMER, 0.01).round(3).tolist()
    rig = deployed(STORED_POLICY, f"rig.arm.link_radius={radii}")
    assert rig.link_radii.tolist() == radii
    assert rig.link_shifts == make_rig(f"rig.arm.link_radius={radii}").link_shifts


def test_a_users_radii_count_even_if_they_are_the_former_ones():
    config, given = OLD_RUN / "config.yaml", [f"rig.arm.link_radius={FORMER}"]
    assert load_settings([config]).rig.arm.link_radius is None
    assert load_settings(base=yaml.safe_load(config.read_text())).rig.arm.link_radius is None
    for files in ([], [config]):
        assert load_settings(files, given).rig.arm.link_radius == FORMER


def test_an_earlier_run_with_a_near_box_opens_and_can_lose_it(tmp_path):
    run = shutil.copytree(OLD_RUN, tmp_path / "run")
    config = {"rig": yaml.safe_load((run / "config.yaml").read_text())["rig"]}
    config["rig"]["keep_out"] = [NEAR]
    shutil.copy(STORED_POLICY, run / "policy.safetensors")
    (run / "config.yaml").write_text(yaml.safe_dump(config))
    rewrite_header(
        run / "policy.safetensors", lambda header: header["task"].update(rig=config["rig"])
    )
    assert api.load_policy(run).rig.record.space.box_count == 1
    assert rig_of(load_settings(base=config)).record.space.box_count == 1  # as for its bags
    assert api.report([run], tmp_path / "page.html")["runs"][0]["has_passed"] is False
    with pytest.raises(InputError, match=r"too near the keep-out box \{low: \[-0.5") as refusal:
        deployed(run)
    removal = "rig.remove_keep_out=" + str(refusal.value).rpartition(" to ")[2].rstrip(".")
    assert deployed(run, removal).record.space.box_count == 0
    assert RunRequest([], [removal], resume=run).settings().rig.keep_out == []
    with pytest.raises(InputError, match="keeps its settings"):
        RunRequest([], ["rig.keep_out=[{low: [2, 2, 2], high: [3, 3, 3]}]"], resume=run).settings()


def test_a_table_fixed_to_the_base_is_no_part_of_the_arm(tmp_path):
    bare = six_joints(solid_arm(tmp_path))
    tabled = six_joints(solid_arm(tmp_path, fixed_box("table", "0.4 0 -0.025", "1.6 0.8 0.05")))
    assert tabled.link_radii.tolist() == bare.link_radii.tolist()
    assert tabled.record.space.pair_count == bare.record.space.pair_count


def test_a_wall_fixed_to_the_base_is_refused_and_a_plug_is_enclosed(tmp_path):
    with pytest.raises(InputError, match=r"wall is fixed to the base.*rig\.keep_out"):
        six_joints(solid_arm(tmp_path, fixed_box("wall", "-0.7 0 0.5", "0.05 1 1")))
    plugged = six_joints(solid_arm(tmp_path, fixed_box("plug", "-0.1 0 0.05", "0.02 0.02 0.02")))
    assert plugged.link_radii[0] == pytest.approx(np.hypot(0.11, 0.01), abs=1e-3)


def test_a_moved_run_is_known_by_its_joints_and_not_by_its_urdfs_text(tmp_path):
    (lab := tmp_path / "lab" / "run").mkdir(parents=True)
    rig = six_joints(solid_arm(lab.parent, camera()))
    (lab / "config.yaml").write_text(yaml.safe_dump(rig.settings.model_dump(mode="json")))
    policy = saved(lab / "policy.safetensors", rig, {})
    rewrite_header(policy, lambda header: header.update(urdf=header["urdf"].replace("camera", "x")))
    urdf = lab.parent.rename(tmp_path / "moved") / "arm.urdf"
    request = RunRequest([], [], resume=urdf.with_name("run"))
    assert request.settings().rig.arm.urdf == str(urdf)
    urdf.write_text(urdf.read_text().replace("0.45", "0.46"))
    with pytest.raises(InputError, match="is gone"):
        request.settings()
