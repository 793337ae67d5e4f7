import functools
import json

import numpy as np
import pytest
from conftest import PROJECT, SIX_JOINTS, make_rig, rl_robot, sample

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.robots.audit import count_violations
from rl_robot.robots.kinematics import pose_at
from rl_robot.robots.settings import READY_ARMS


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    @functools.cache
    def train(arm):
        config, run = PROJECT / "config" / f"{arm}.yaml", tmp_path_factory.mktemp(arm)
        process = rl_robot("train", "--config", config, "--out", run, "--steps=0")
        assert process.returncode == 0, process.stderr
        return run

    return train


@pytest.mark.parametrize("arm", ["fr3", "ur5e", "iiwa14"])
def test_each_ready_arm_learns_from_its_config(arm, run_of):
    score = json.loads(rl_robot("evaluate", run_of(arm), "--episodes=30", "--json").stdout)
    assert score["catch_rate"] >= 0.9
    assert score["limit_violations"] == 0


def test_an_fr3_under_its_drivers_gains_catches_at_its_first_swing(run_of):
    from fr3_rig import BENCH_NAMES, Fr3Rig
    from stepped_bench import SteppedBench

    for arm in map(Fr3Rig, range(2)):
        result = SteppedBench(run_of("fr3"), arm, BENCH_NAMES).attempt()
        assert (result, arm.catches, arm.violations()) == ("catch", 1, 0)


@pytest.mark.parametrize("arm", ["fr3", "ur5e"])
def test_our_urdfs_agree_with_the_makers(arm):
    ours = make_rig(f"rig.arm={arm}")
    theirs = make_rig(f"rig.arm={arm}", f"rig.arm.urdf={sample(f'{arm}.urdf')}")
    for positions in np.random.default_rng(0).uniform(-3, 3, (10, len(ours.home))):
        poses = [pose_at(rig.record.arm, positions).points for rig in (ours, theirs)]
        np.testing.assert_allclose(*poses, atol=1e-6)
    for name, values in vars(ours.limits).items():
        np.testing.assert_allclose(values, getattr(theirs.limits, name), atol=1e-9)


def test_our_fr3_has_the_makers_inertias():
    from fr3_rig import URDF, read_inertias

    for ours, theirs in zip(read_inertias(URDF), read_inertias(sample("fr3.urdf")), strict=True):
        for part, makers, tolerance in zip(ours, theirs, (1e-3, 1e-4, 1e-6), strict=True):
            np.testing.assert_allclose(part, makers, atol=tolerance)


def test_the_audit_knows_the_fr3s_speed_limit_near_its_ends():
    rig = make_rig("rig.arm=fr3")
    path = np.tile(rig.home, (100, 1))
    # At 0.1 rad from its end, joint 1 may have sqrt(2 * 6 * 0.1) - 0.3 = 0.795 rad/s.
    for speed, is_legal in [(0.78, True), (0.81, False)]:
        path[:, 0] = 2.7501 - 0.1 + speed * np.arange(-99, 1) / 1000
        assert (count_violations(path, rig.limits) == 0) == is_legal


def test_universal_robots_limits_file_is_read():
    loose = "rig.arm=ur5e", f"rig.arm.max_effort={[500] * 6}"
    rig = make_rig(*loose, f"rig.arm.joint_limits={sample('ur5e_joint_limits.yaml')}")
    assert rig.limits.effort.tolist() == [150] * 3 + [28] * 3
    assert rig.settings.rig.arm.max_position[2] == pytest.approx(np.pi)
    assert rig.settings.rig.arm.joint_limits is None  # a policy will not need the file


def limits_file(folder, entry):
    joints = ("turn", "shoulder", "elbow", "wrist_pitch", "wrist_yaw", "wrist_roll")
    lines = "".join(f"      my_{joint}: {{{entry}}}\n" for joint in joints)
    (folder / "limits.yaml").write_text(f"/**:\n  ros__parameters:\n    joint_limits:\n{lines}")
    return make_rig(f"rig.arm.joint_limits={folder}/limits.yaml", files=[SIX_JOINTS])


def test_a_limits_file_only_tightens(tmp_path):
    entry = "max_acceleration: 15, has_velocity_limits: false, max_velocity: 0"
    limits = limits_file(tmp_path, entry).limits
    assert limits.acceleration.tolist() == [10, 10, 10, 15, 15, 15]
    assert limits.velocity.tolist() == [3] * 6


@pytest.mark.parametrize(
    "entry", ["has_velocity_limits: true", "max_velocity: -1", "max_velocity: fast"]
)
def test_a_bad_limits_file_is_refused(tmp_path, entry):
    with pytest.raises(InputError, match=r"limits\.yaml: max_velocity"):
        limits_file(tmp_path, entry)


def test_package_addresses_are_found_in_the_ros_workspace(tmp_path, monkeypatch):
    folder = tmp_path / "share" / "my_arm"
    folder.mkdir(parents=True)
    (folder / "arm.urdf").write_bytes(SIX_JOINTS.with_suffix(".urdf").read_bytes())
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert len(make_rig("rig.arm.urdf=package://my_arm/arm.urdf", files=[SIX_JOINTS]).home) == 6


def test_soft_or_lagging_ready_arms_need_identification_until_they_are_fitted():
    def needs_it(*assignments, files=()):
        return load_settings(files, assignments).rig.arm.needs_identification

    assert [arm for arm in READY_ARMS if needs_it(f"rig.arm={arm}")] == ["fr3", "iiwa14", "ur5e"]
    assert not needs_it("rig.arm=fr3", "rig.arm.is_identified=true")
    assert not needs_it(files=[SIX_JOINTS])


def test_naming_the_arm_again_keeps_its_fitted_servos():
    fitted = load_settings(
        [], ["rig.arm=ur5e", "rig.arm.servo_lag=0.05", "rig.arm.is_identified=true"]
    )
    deployed = load_settings([PROJECT / "config" / "ur5e.yaml"], [], fitted.model_dump(mode="json"))
    assert deployed.rig.arm == fitted.rig.arm


@pytest.mark.parametrize("files", [[], [PROJECT / "config" / "fr3.yaml"]])
@pytest.mark.parametrize("unknown", [{"is_identified"}, {"is_identified", "softness"}])
def test_a_stored_fr3_keeps_its_stiff_servos(unknown, files):
    """As versions 0.2.0 and 0.1.0 stored it."""
    stiff = "rig.arm=fr3", "rig.arm.servo_lag=0.01", "rig.arm.softness.frequency=[]"
    stored = load_settings([], stiff).model_dump(mode="json")
    for key in unknown:
        del stored["rig"]["arm"][key]
    arm = load_settings(files, [], stored).rig.arm
    assert (arm.servo_lag, arm.softness.frequency, arm.needs_identification) == (0.01, [], True)
