import contextlib
import re

import pytest
from conftest import PROJECT, SIX_JOINTS, make_rig
from hypothesis import given
from hypothesis import strategies as st

from rl_robot.core.config import load_settings, setting_fields
from rl_robot.core.errors import InputError
from rl_robot.core.settings import Settings

CLEAN = "seed: 10\nrig:\n  string_length: 0.5\n"


def load(folder, content, *assignments):
    path = folder / "mine.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings([path], assignments)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.5", "5e-1").replace("10", "010"),
        CLEAN.replace("0.5", '"0.5"'),
        CLEAN + "reward:\n  # catch: 2\n",
        "seed: 10\nrig.string_length: .5",
    ],
)
def test_ordinary_spellings_mean_the_same(tmp_path, content):
    assert load(tmp_path, content) == Settings(seed=10, rig={"string_length": 0.5})


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (
            "rig: {string_lenght: 0.5}",
            "rig.string_lenght: unknown key; the nearest is rig.string_length",
        ),
        ("ball_mass: 0.03", "the nearest is rig.ball_mass"),
        ("rig: {string_length: 40}", "rig.string_length: Input should be less than or equal to 2"),
        ("rig:\n  string_length: 0,5", "not '0,5'"),
        ("rig: {string_length: .nan}", "rig.string_length"),
        ("rig: {ball_mass: yes}", "rig.ball_mass"),
        ("rig: {ball_radius: 0.04}", "smaller than cup_radius"),
        ("rig: {arm: pandas}", "choose from fr3, iiwa14, panda, ur5e"),
        ("rig: 3", "this is a section"),
        ("seed: 1\nseed: 2", "line 2: the key 'seed' appears twice"),
        ("rig.ball_mass: 0.03\nrig: {ball_mass: 0.04}", "rig.ball_mass appears twice"),
        ("method: ppo2", "choose from"),
        ("- 1", "key: value"),
        ("", "no settings"),
        ("rig:\n\tball_mass: 1", "line 2"),
        ("seed: !!python/object/apply:os.getpid []", "line 1"),
        ("a: &a [[1]]\nb: [*a, *a]", "alias"),
        ("a: " + "[" * 5000, "nested"),
        ("#" * 100_000, "over the limit"),
        (b"\x89PNG\x00", "not text"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_are_refused_by_name(tmp_path, content, complaint):
    with pytest.raises(InputError, match=f"mine.yaml.*{re.escape(complaint)}"):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("assignment", "complaint"),
    [
        ("rig.string_length=0.9", "too near the table"),
        ("rig.keep_out=[{low: [0.5, 0, 0], high: [1, 1, 1]}]", "keep-out box"),
        ("rig.arm.home=[0, 0]", "give 7 values"),
        ("rig.arm.home=[0, -0.7, 0, 0, 0, 2.82, 0]", "panda_joint4"),
        ("rig.arm.cup_opening=[0, 1, 0]", "upwards"),
        ("rig.arm={name: panda, urdf: nowhere.urdf}", "nowhere.urdf"),
        ("rig.string_length", "KEY=VALUE"),
    ],
)
def test_impossible_rigs_are_refused(assignment, complaint):
    with pytest.raises(InputError, match=complaint):
        make_rig(assignment)


def test_later_values_win_and_change_only_themselves(tmp_path):
    settings = load(tmp_path, CLEAN, "seed=3", "rig.arm.servo_lag=0.02")
    assert (settings.seed, settings.rig.string_length, settings.rig.arm.servo_lag) == (3, 0.5, 0.02)
    assert settings.rig.arm.home == Settings().rig.arm.home


def test_a_users_arm_inherits_nothing_from_the_panda():
    arm = load_settings([SIX_JOINTS]).rig.arm
    assert (arm.urdf, arm.max_velocity) == (str(SIX_JOINTS.with_suffix(".urdf")), None)


@pytest.mark.parametrize("path", sorted((PROJECT / "config").iterdir()), ids=lambda path: path.name)
def test_example_configs_make_a_rig(path):
    assert make_rig(files=[path]).home_pose.opening[2] == pytest.approx(1)


@given(
    st.sampled_from([key for key, _ in setting_fields(Settings)]),
    st.text("0123456789.-e[]{},: ~&*!abcnul\n", max_size=12),
)
def test_any_value_is_taken_or_refused_cleanly(key, text):
    with contextlib.suppress(InputError):
        assert isinstance(load_settings([], [f"{key}={text}"]), Settings)
