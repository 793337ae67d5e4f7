"""Reading bags."""

import numpy as np
import pytest
from conftest import sample
from demo_recordings import (
    NAMES,
    TYPES,
    entries_of,
    joint_state,
    message,
    nanoseconds,
    run_episode,
    status,
    sway,
    trajectory,
    without_ball,
    write_bag,
)
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import StoragePlugin

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.deploy.attempt_log import bag_file
from rl_robot.recordings import topics
from rl_robot.recordings.bag import CutShortError, read_bag
from rl_robot.recordings.conversion import convert


@pytest.fixture(scope="module")
def recording(rig):
    return run_episode(rig, lambda step, _: np.full(3, 0.3 * np.cos(step / 8)), 0).recording


def settings_entry(*assignments):
    text = load_settings((), assignments).model_dump_json()
    return "/policy/settings", -1, message("std_msgs/String", text)


@pytest.mark.parametrize("storage", StoragePlugin)
@pytest.mark.parametrize("is_bare", [False, True])
def test_a_bag_gives_back_what_was_recorded(tmp_path, recording, storage, is_bare):
    path = write_bag(tmp_path / "bag", entries_of(recording), "/sim", storage)
    read, _ = read_bag(next(path.glob("bag*")) if is_bare else path)
    start = recording.joints.stamps[0]
    assert read.joints.stamps == pytest.approx(recording.joints.stamps - start)
    assert np.array_equal(read.joints.positions, recording.joints.positions)
    assert read.sightings.arrivals == pytest.approx(recording.sightings.arrivals - start)
    assert read.sightings.positions == pytest.approx(recording.sightings.positions)
    assert np.array_equal(read.command.waypoints, recording.command.waypoints)
    assert read.attempts is None


def test_a_bag_on_another_clock_keeps_its_stamps(tmp_path, recording):
    read, _ = read_bag(write_bag(tmp_path / "bag", entries_of(recording), clock_lead=1000.0))
    delays = recording.sightings.arrivals - recording.sightings.stamps
    assert read.sightings.arrivals - read.sightings.stamps == pytest.approx(delays, abs=0.002)


def test_recorded_settings_are_the_base(tmp_path, recording):
    calibration = "ball_sensor.frame=camera", "ball_sensor.scale=2", "rig.string_length=0.45"
    entries = [settings_entry(*calibration), *entries_of(recording, "camera")]
    read, settings = read_bag(write_bag(tmp_path / "bag", entries), (), ["ball_sensor.delay=0.01"])
    assert settings.rig.string_length == 0.45
    assert read.sightings.positions == pytest.approx(2 * recording.sightings.positions)
    start = recording.joints.stamps[0]
    assert read.sightings.stamps == pytest.approx(recording.sightings.stamps - start - 0.01)
    with pytest.raises(InputError, match=r"other.*'camera'.*ball_sensor\.frame"):
        read_bag(write_bag(tmp_path / "other", entries[1:]))


@pytest.mark.parametrize(("state", "count"), [("swinging", 1), ("recording", 1), ("rehearsing", 0)])
def test_of_our_logs_only_the_swing_counts(tmp_path, rig, state, count):
    joints = sway(rig)
    twice = joints._make([np.append(joints.stamps, joints.stamps + 5), np.vstack([joints[1]] * 2)])
    states = [(0, "homing"), (6, state), (9, "braking"), (9.5, "idle", "miss")]
    entries = [*entries_of(without_ball(twice)), *(status(*each) for each in states)]
    read, _ = read_bag(write_bag(tmp_path / "bag", entries))
    swings = [(6, 9, state == "swinging")] * count
    assert read.attempts == tuple(swings)
    demonstrations, skipped = convert(read, rig)
    assert (len(demonstrations), len(skipped)) == (count, 1 - count)


def test_joints_may_be_split_over_publishers(tmp_path, rig):
    joints = sway(rig)
    entries = [
        ("/joint_states", stamp, joint_state(stamp, NAMES[part], row[part]))
        for stamp, row in zip(*joints, strict=True)
        for part in (slice(4), slice(4, None))
    ]
    read, _ = read_bag(write_bag(tmp_path / "bag", entries))
    assert np.array_equal(read.joints.positions, joints.positions)


@given(
    names=st.lists(st.text(max_size=9), min_size=1, max_size=5, unique=True),
    frame=st.text(max_size=9),
    is_little=st.booleans(),
)
def test_copied_bytes_are_the_positions_in_any_layout(names, frame, is_little):
    states, positions = topics.JointStates(), np.arange(3.0 * len(names)).reshape(3, -1) + 0.1
    for stamp, row in enumerate(positions):
        state = joint_state(stamp, names, row, frame)
        data = TYPES.serialize_cdr(state, topics.JOINT_STATE, little_endian=is_little)
        states.add(stamp, bytes(data))
    for name, wanted in zip(names, positions.T, strict=True):
        _, stamps, values = states.samples(name)
        assert stamps.tolist() == [nanoseconds(stamp) for stamp in range(3)]
        assert values.tolist() == wanted.tolist()


def test_a_later_command_replaces_what_is_not_yet_due():
    commands = topics.Trajectories(NAMES)
    for arrival, value in ((-0.5, 1.0), (2.5, 2.0)):
        sent = trajectory(0, 1, np.full((5, 3, 7), value) * np.arange(7)[::-1], NAMES[::-1])
        commands.add(nanoseconds(arrival), bytes(TYPES.serialize_cdr(sent, topics.TRAJECTORY)))
    times, waypoints = commands.command(nanoseconds(0))
    assert times.tolist() == [0, 1, 2, 3, 4]
    assert waypoints[:, 0, 1].tolist() == [1, 1, 1, 2, 2]


@pytest.mark.parametrize("name", ["talker_mcap", "talker_sqlite3"])
def test_bags_without_joint_states_are_refused(name):
    with pytest.raises(InputError, match=rf"{name}: driver\.joint_states: .*/topic"):
        read_bag(sample(name))


@pytest.mark.parametrize("storage", StoragePlugin)
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_bag_that_is_cut_short_is_refused(tmp_path, rig, storage, share):
    path = write_bag(tmp_path / "bag", entries_of(without_ball(sway(rig))), storage=storage)
    file = next(path.glob("bag*"))
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match="not a readable bag"):
        read_bag(path)


def test_a_killed_node_is_blamed_only_for_what_it_did_not_write(tmp_path, rig):
    def killed(name, count):
        entries = list(entries_of(without_ball(sway(rig))))[:count]
        path = write_bag(tmp_path / name, entries)
        (path / "metadata.yaml").unlink()
        next(path.iterdir()).rename(bag_file(path))
        return path

    with pytest.raises(CutShortError, match="was killed"):
        read_bag(killed("early", 3))
    late = killed("late", None)
    for assignment in ("rig.typo=1", "rig.arm=iiwa14"):
        with pytest.raises(InputError, match=r"rig\.(typo|arm)") as refusal:
            read_bag(late, (), [assignment])
        assert "was killed" not in str(refusal.value)


def test_other_joints_and_too_many_messages_are_refused(tmp_path, rig, monkeypatch):
    path = write_bag(tmp_path / "bag", entries_of(without_ball(sway(rig))))
    with pytest.raises(InputError, match=r"driver\.joint_names.*only of finger, panda_joint1"):
        read_bag(path, (), ["rig.arm=iiwa14"])
    monkeypatch.setattr("rl_robot.recordings.bag.MAX_MESSAGES", 100)
    with pytest.raises(InputError, match="limit of 100 messages"):
        read_bag(path)
