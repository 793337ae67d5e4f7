import contextlib
import os
import re
import subprocess
import sys

import pytest
from conftest import PROJECT, SIX_JOINTS, make_rig
from hypothesis import given
from hypothesis import strategies as st

from rl_robot.config.loader import load_settings
from rl_robot.config.settings import ALL_KEYS, Settings
from rl_robot.core.errors import InputError

CLEAN = "seed: 10\nrig:\n  string_length: 0.5\n"
SECTION = "{ros__parameters: {seed: 10, rig.string_length: 0.5}}"
FOREIGN = "\ncontroller_manager: {ros__parameters: {update_rate: 500, joints: [a]}}"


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
        f"/**: {SECTION}",
        f"/**/policy: {SECTION}{FOREIGN}",
        f"lab: {{left: {{policy_node: {SECTION}}}}}",
        f"/lab/renamed: {SECTION}{FOREIGN}",
        f"policy: {SECTION}\ntrainer: {SECTION}",
        "ros__parameters: {seed: 10, rig: {string_length: 0.5}}",
        CLEAN + FOREIGN,
        CLEAN + "/**:\n  ros__parameters:\n    reward:\n      # catch: 2\n",
        CLEAN + "/**: {ros__parameters: {use_sim_time: true, policy: run, robot: sim, env: ''}}",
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
        ("/**: {ros__parameters: {rig: {keepout: []}}}", "the nearest is rig.keep_out"),
        ("renamed: {ros__parameters: {rigg.keep_out: []}}" + FOREIGN, "the nearest is rig"),
        ("renamed: {ros__parameters: {keep_out: []}}" + FOREIGN, "the nearest is rig.keep_out"),
        ("camera: {ros__parameters: {seed: 1, fps: 30}}", "seed is a setting, and fps is not"),
        (f"/**: {SECTION}\npolicy: {{ros__parameters: {{seed: 1}}}}", "seed differs between"),
        (f"seed: 1\n/**: {SECTION}", "seed appears twice"),
        ("/**: {ros__parameters: {config: boxes.yaml}}", "boxes.yaml. Give that file as well"),
        ("/**: {ros_parameters: {seed: 1}}", "unknown key"),
        (FOREIGN, "only parameters for controller_manager"),
        ("driver:\n  joint_states:", "it has no value"),
        ("seed:\N{NO-BREAK SPACE}1\nenv: x", "Line 1 has a no-break space"),
        ("- 1", "key: value"),
        ("", "no settings"),
        (
            "rig:\n\tball_mass: 1",
            "line 2: found character '\\t' that cannot start any token. Indent with spaces",
        ),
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
        ("rig.arm.cup_opening=[0, 1, 0]", "does not face up"),
        ("rig.arm={name: panda, urdf: nowhere.urdf}", "nowhere.urdf"),
        ("rig.string_length", "KEY=VALUE"),
    ],
)
def test_impossible_rigs_are_refused(assignment, complaint):
    with pytest.raises(InputError, match=complaint):
        make_rig(assignment)


def test_whole_numbers_and_exponents_are_floats(tmp_path):
    settings = load(tmp_path, "control: {rate: 50}\nsensing: {noise: 3e-4}")
    assert (settings.control.rate, settings.sensing.noise) == (50.0, 0.0003)


@pytest.mark.parametrize("assignment", ["seed=x", "seed=[", "seed=", "seed={a: 1}"])
def test_an_error_without_a_file_begins_with_its_key(assignment):
    with pytest.raises(InputError, match=r"^seed\b"):
        load_settings([], [assignment])


def test_later_values_win_and_change_only_themselves(tmp_path):
    settings = load(tmp_path, CLEAN, "seed=3", "rig.arm.servo_lag=0.02")
    assert (settings.seed, settings.rig.string_length, settings.rig.arm.servo_lag) == (3, 0.5, 0.02)
    assert settings.rig.arm.home == Settings().rig.arm.home


def test_a_users_arm_inherits_nothing_from_the_panda():
    arm = load_settings([SIX_JOINTS]).rig.arm
    assert (arm.urdf, arm.max_velocity) == (str(SIX_JOINTS.with_suffix(".urdf")), None)


@pytest.mark.parametrize("path", sorted(PROJECT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_example_configs_make_a_rig(path):
    assert make_rig(files=[path]).home_pose.normal[2] == pytest.approx(1)


@given(
    st.sampled_from(sorted(ALL_KEYS)),
    st.text("0123456789.-e[]{},: ~&*!abcnul\n", max_size=12),
)
def test_any_value_is_taken_or_refused_cleanly(key, text):
    with contextlib.suppress(InputError):
        assert isinstance(load_settings([], [f"{key}={text}"]), Settings)


def node_settings(folder, *arguments):
    """A process that prints what a node makes of these ROS arguments."""
    program = """
import sys
from rclpy.node import Node
from rl_robot.config.loader import load_settings
from rl_robot.ros import process

def work(node):
    files = process.config_files(node)
    rig = load_settings(files).rig
    print(rig.string_length, len(rig.keep_out), process.is_dry_run(node, files))
    return 0

sys.exit(process.run_node(lambda: Node("policy", namespace="sim"), work))
"""
    command = [sys.executable, "-c", program, "--ros-args", *arguments]
    options = {"cwd": folder, "env": os.environ | {"ROS_LOG_DIR": str(folder)}, "timeout": 60}
    return subprocess.run(command, capture_output=True, text=True, **options)


BOX = "rig:\n      keep_out:\n        - low: [1.0, 1.0, 0.0]\n          high: [2.0, 2.0, 1.0]"
AS_PARAMETERS, AS_CONFIG = ("--params-file", "mine.yaml"), ("-p", "config:=mine.yaml")


@pytest.mark.parametrize(
    ("node", "line", "arguments", "status", "answer"),
    [
        ("/**", "rig.string_length: 0.5\n    dry_run: true", AS_PARAMETERS, 0, "0.5 0 True"),
        ("policy_node", "rig.string_length: 0.5", AS_PARAMETERS, 0, "0.5 0 False"),
        ("/sim/policy", "config: ''\n    seed: ''\n    new: 1", AS_PARAMETERS, 0, "0.4 0 False"),
        ("/**", BOX, AS_CONFIG, 0, "0.4 1 False"),
        ("/**", BOX, AS_PARAMETERS, 0, "0.4 1 False"),
        ("/**", BOX.replace("0.0", "0"), AS_PARAMETERS, 2, "config:=FILE"),
        ("/**", BOX, (*AS_PARAMETERS, "-r", "__node:=actor"), 2, "give it to trainer_node"),
        ("/**", "dry_run: true", AS_CONFIG, 2, "dry_run does not reach"),
        ("policy_node", "dry_run: true", AS_PARAMETERS, 2, "dry_run does not reach"),
        ("/**", "", ("-p", "policy:rig.string_length:=0.5"), 2, "rig.string_length: a setting"),
    ],
    ids=range(10),
)
def test_a_node_applies_settings_or_refuses_them(tmp_path, node, line, arguments, status, answer):
    (tmp_path / "mine.yaml").write_text(f"{node}:\n  ros__parameters:\n    {line}\n")
    process = node_settings(tmp_path, *arguments)
    assert process.returncode == status, process.stdout + process.stderr
    assert answer in process.stdout + process.stderr
