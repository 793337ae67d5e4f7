"""Whatever a file holds, its reader gives a usable result or an InputError."""

import contextlib
import copy
import pickle
import re

import numpy as np
import pytest
import yaml
from conftest import SIX_JOINTS, make_rig
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.packing import pack, unpack
from rl_robot.core.trees import leaves
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.policies.policy_file import read_policy, save_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.replay.demonstrations import Demonstration, read_demonstration, save_demonstrations
from rl_robot.robots.joint_limits import absorb_limits_file
from rl_robot.robots.urdf import read_chain

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of absurd numbers

OBSERVATION_SIZE, ACTIONS = 21, 3
ARM = load_settings([SIX_JOINTS]).rig.arm
CHAIN = read_chain(ARM.urdf, None, "tool")
URDF = SIX_JOINTS.with_suffix(".urdf").read_text()
LIMITS = "joint_limits:\n" + "".join(
    f"  {joint.name}:\n    has_velocity_limits: true\n    max_velocity: 2.0\n"
    for joint in CHAIN.joints
)
CONFIG = """/**:
  ros__parameters:
    use_sim_time: false
    seed: 3
    rig: {string_length: 0.5, keep_out: [{low: [1, 1, 0], high: [2, 2, 1]}]}
camera:
  ros__parameters: {fps: 30}
"""
TOKENS = [
    b"",
    b"nan",
    b"-",
    b"1e999",
    b"~x",
    b": ",
    b"\n",
    b"\t",
    b"!!bool ",
    b"!degrees ",
    b"&a ",
    b"*a",
    b"<<: ",
    b"[",
    b"{",
    b'"',
    b"<",
    b"!!set ",
    b"!!map ",
    b"!!binary ",
]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    10**400,
    1e300,
    float("nan"),
    "",
    "x",
    "~x",
    "\0",
    [],
    [[]],
    {},
    {"a": 1},
]
ODD_ARRAYS = [
    lambda array: array[:0],
    lambda array: array[:-1],
    lambda array: array[None],
    lambda array: array.astype(bool),
    lambda array: array.astype(np.float16),
    lambda array: array.astype(np.uint8),
    lambda array: array * 0,
    lambda array: array - 1,
    lambda array: array * np.inf,
    lambda array: array * np.nan,
]


def use_config(path):
    assert 0.1 <= load_settings([path]).rig.string_length <= 2


def use_limits(path):
    arm = absorb_limits_file(ARM.model_copy(update={"joint_limits": str(path)}), CHAIN)
    assert all(0 < limit < np.inf for limit in arm.max_velocity or ())
    return arm


def use_urdf(path):
    for joint in read_chain(str(path), None, "tool").joints:
        assert np.linalg.norm(joint.axis) == pytest.approx(1)
        assert not np.isnan([joint.lower, joint.upper, joint.velocity, *joint.origin.flat]).any()


def use_policy(path):
    stored = read_policy(path)
    assert stored.policy.start()(np.zeros(OBSERVATION_SIZE)).shape == (ACTIONS,)
    assert load_settings(base=stored.settings).control == stored.rig.settings.control


def use_demonstration(path):
    demonstration, header = read_demonstration(path)
    episode = demonstration.episode(make_rig())
    assert len(episode.rewards) == len(episode.actions)
    assert isinstance(episode.is_success, bool)
    assert header["meaning"]["control rate"] > 0


USES = {
    "config": use_config,
    "limits": use_limits,
    "urdf": use_urdf,
    "policy": use_policy,
    "demonstration": use_demonstration,
}
PACKED = "policy", "demonstration"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("readers") / "theirs"


@pytest.fixture(scope="module")
def sound(path):
    """The bytes of a good file of each kind."""
    rig, ones = make_rig(files=[SIX_JOINTS]), np.ones(OBSERVATION_SIZE, np.float32)
    weights = np.ones((OBSERVATION_SIZE + 1) * ACTIONS, np.float32)
    policy = MlpPolicy(np.array([OBSERVATION_SIZE, ACTIONS]), weights, ones, ones, ACTIONS)
    save_policy(path, policy, RigProblem(rig), Settings(ball_sensor={"delay": 0.01}))
    arrays = np.ones((3, 6)), np.ones((3, OBSERVATION_SIZE)), np.ones((2, ACTIONS)), np.ones(2)
    (saved,) = save_demonstrations(path.parent, [Demonstration(*arrays, "a test")], rig)
    texts = {"config": CONFIG, "limits": LIMITS, "urdf": URDF}
    files = {"policy": path.read_bytes(), "demonstration": saved.read_bytes()}
    return files | {kind: text.encode() for kind, text in texts.items()}


def use(kind, path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return USES[kind](path)


@pytest.mark.parametrize("kind", USES)
def test_sound_files_are_usable(sound, path, kind):
    use(kind, path, sound[kind])


@pytest.mark.parametrize("kind", USES)
@settings(max_examples=120)
@given(data=st.data())
def test_any_damage_to_the_bytes_is_harmless_or_refused(sound, path, kind, data):
    content, insertions = sound[kind], st.sampled_from(TOKENS) | st.binary(max_size=3)
    for _ in range(data.draw(st.integers(1, 3))):
        at, new = data.draw(st.sampled_from(range(len(content)))), data.draw(insertions)
        # A packed file that changes its length is refused before its content is looked at.
        cut = len(new) if kind in PACKED else data.draw(st.integers(0, 4))
        content = content[:at] + new + content[at + cut :]
    with contextlib.suppress(InputError):
        use(kind, path, content)


@pytest.mark.parametrize("kind", PACKED)
@settings(max_examples=200)
@given(data=st.data())
def test_any_value_in_a_header_is_harmless_or_refused(sound, path, kind, data):
    header, arrays = copy.deepcopy(unpack(sound[kind]))
    keys = {key[:end] for key, _ in leaves(header) for end in range(1, len(key) + 1)}
    *sections, name = data.draw(st.sampled_from(sorted(keys)))
    section = header
    for each in sections:
        section = section[each]
    section[name] = data.draw(st.sampled_from(ODD_VALUES))
    with contextlib.suppress(InputError):
        use(kind, path, pack(header, arrays))


@pytest.mark.parametrize("kind", PACKED)
def test_any_odd_array_is_harmless_or_refused(sound, path, kind):
    header, arrays = unpack(sound[kind])
    for name, array in arrays.items():
        for change in ODD_ARRAYS:
            with contextlib.suppress(InputError):
                use(kind, path, pack(header, arrays | {name: change(array)}))


@pytest.mark.parametrize("kind", [*PACKED, "urdf", "limits"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.8])
def test_a_truncated_file_is_refused(sound, path, kind, share):
    with pytest.raises(InputError, match="theirs"):
        use(kind, path, sound[kind][: int(share * len(sound[kind]))])


@pytest.mark.parametrize("kind", USES)
def test_a_foreign_file_is_refused(sound, path, kind):
    for content in (pickle.dumps({}), *(sound[other] for other in USES if other != kind)):
        with pytest.raises(InputError, match="theirs"):
            use(kind, path, content)


@pytest.mark.parametrize("kind", PACKED)
def test_a_newer_file_is_refused_whatever_else_has_changed(sound, path, kind):
    header = {"format": unpack(sound[kind])[0]["format"], "version": 3}
    with pytest.raises(InputError, match=r"theirs: a newer .* Upgrade"):
        use(kind, path, pack(header, {}))


@pytest.mark.parametrize("kind", USES)
def test_an_oversized_file_is_refused_unread(tmp_path, kind):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 40)  # sparse, and more than any memory
    with pytest.raises(InputError, match="huge: over the limit"):
        USES[kind](tmp_path / "huge")
    (tmp_path / "huge").unlink()


@pytest.mark.parametrize(
    "content",
    [
        LIMITS.replace("\n", "\r\n").encode("utf-8-sig"),
        LIMITS.replace("2.0", "2"),
        LIMITS.replace("2.0", "20e-1"),
        yaml.safe_dump({"arm": {"manager": {"ros__parameters": yaml.safe_load(LIMITS)}}}),
        "usual: &usual {max_velocity: 2}\n" + LIMITS.replace("max_velocity: 2.0", "<<: *usual"),
        LIMITS + "    has_deceleration_limits: false\n    angle_wraparound: true\n",
    ],
    ids=range(6),
)
def test_spellings_of_a_limits_file_mean_the_same(path, content):
    assert use("limits", path, content).max_velocity == [2] * 6


@pytest.mark.parametrize(
    ("kind", "content", "complaint"),
    [
        ("limits", LIMITS + "    max_acceleraton: 1", "the nearest is max_acceleration"),
        ("limits", LIMITS + "    max_jerk: yes", "max_jerk of wrist_roll"),
        ("limits", LIMITS + "other: {joint_limits: {turn: {}}}", "2 `joint_limits` sections"),
        ("urdf", URDF.replace('velocity="3"', 'velocity="nan"'), "is not a number"),
        ("urdf", URDF.replace('name="elbow"', 'name="turn"'), "the same name"),
        ("urdf", URDF.replace('parent link="stand"', 'parent link="tool"'), "loop"),
        ("urdf", URDF.replace('"1.0"?', '"1.0" encoding="ANSI"?'), "encoding"),
        ("urdf", "<sdf/>", "no URDF"),
        ("urdf", URDF.replace("<inertial>", "<a>" * 5000 + "</a>" * 5000 + "<inertial>"), "depth"),
    ],
    ids=lambda value: value[:20],
)
def test_what_would_be_misread_is_refused(path, kind, content, complaint):
    with pytest.raises(InputError, match=f"theirs.*{re.escape(complaint)}"):
        use(kind, path, content)
