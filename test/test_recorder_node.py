"""recorder_node as a real process over real rclpy, against MuJoCo on a stepped clock."""

import json
import signal
import time
from collections import defaultdict

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

from diagnostic_msgs.msg import DiagnosticArray
from driver_bench import COMMAND_TOPIC, RecorderBench
from geometry_msgs.msg import TwistStamped
from mcap.reader import make_reader
from mujoco_rig import HOME, STEP, MujocoRig
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import String

START, STOP, KEEP, DISCARD, ENABLE = 0, 1, 2, 3, 9  # as game_controller_node numbers them
PERIOD = 0.02
WAVE = HOME + 0.2 * np.sin(np.linspace(0, np.pi, 31))[:, None] ** 2 * np.eye(7)[0]


@pytest.fixture
def make_bench(tmp_path):
    benches = []

    def make(rig=None, recorder=None, **parameters):
        if recorder:
            parameters["config"] = tmp_path / "rig.yaml"
            parameters["config"].write_text(yaml.safe_dump({"recorder": recorder}))
        benches.append(RecorderBench(tmp_path, rig or MujocoRig(), **parameters))
        return benches[-1]

    yield make
    for bench in benches:
        bench.close()


def joy(x=0.0, y=0.0, z=0.0, down=(ENABLE,)):
    return Joy(axes=[y, x, 0.0, z, 0.0, 0.0], buttons=[int(n in down) for n in range(21)])


def twist(x=0.0, y=0.0, z=0.0, frame="panda_link0"):
    message = TwistStamped()
    message.header.frame_id, linear = frame, message.twist.linear
    linear.x, linear.y, linear.z = x, y, z
    return message


def press(bench, button):
    for down in ([], [button, ENABLE] if button == START else [button], []):
        bench.joy = joy(down=down)
        bench.run(0.06)


def read_bag(bench, bag):
    """Serialised messages by topic, as the `mcap` package reads them."""
    (path,), topics = bag.glob("*.mcap"), defaultdict(list)
    with path.open("rb") as file:
        for _, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            topics[channel.topic.removeprefix(f"{bench.namespace}/")].append(message.data)
    return topics


def states_in(topics):
    reports = (deserialize_message(data, DiagnosticArray) for data in topics["diagnostics"])
    return list(dict.fromkeys(report.status[0].values[0].value for report in reports))


def tool_velocity(bench, seconds=0.1):
    before, since = bench.rig.data.body("tool").xpos.copy(), bench.rig.time
    bench.run(seconds)
    return (bench.rig.data.body("tool").xpos - before) / (bench.rig.time - since)


def assert_stops(bench, within):
    since = bench.rig.time
    bench.run(within + 0.15)
    assert bench.rig.controller.last_motion() < since + within, bench.log()


def test_by_default_it_listens_and_keeps_or_discards(make_bench):
    bench = make_bench(recorder={"gamepad": {"topic": "joy"}})
    assert not bench.call("keep").success
    bench.joy = joy(x=1.0)
    bag = bench.demonstrate(WAVE, PERIOD)
    assert bench.node.count_publishers(COMMAND_TOPIC) == 0
    assert bag.name.startswith("demonstration-")

    topics = read_bag(bench, bag)
    assert set(topics) == {
        "joint_states",
        "ball/position",
        "recorder/settings",
        "diagnostics",
        "joy",
    }
    turned = [deserialize_message(data, JointState).position[-1] for data in topics["joint_states"]]
    assert len(turned) == pytest.approx(200 * 1.62, abs=10)
    assert max(turned) == pytest.approx(0.2, abs=0.002)
    assert states_in(topics) == ["recording", "idle"]
    settings = json.loads(deserialize_message(topics["recorder/settings"][0], String).data)
    assert settings["rig"]["string_length"] == 0.4

    assert not bench.call("keep").success
    for button in (START, DISCARD, START, STOP, DISCARD):
        press(bench, button)
    assert list(bench.bags.iterdir()) == [bag]
    bench.unplug_ball_sensor()
    for button in (START, KEEP):
        press(bench, button)
    assert (bench.status["kept"], bench.status["discarded"]) == ("2", "2")
    assert "ball was not seen" in bench.status["warnings"]
    assert len(list(bench.bags.iterdir())) == 2


def test_an_episode_that_a_fault_or_the_limit_ends_can_still_be_kept(make_bench):
    bench = make_bench(recorder={"time_limit": 0.6})
    for edit, complaint in ((lambda message: message, "limit of 0.6 s"), (lambda _: None, "stale")):
        bench.start_recording()
        bench.run(0.2)
        bench.edit_joints = edit
        assert complaint in bench.finish(1)["message"]
        bench.wait_for(lambda: "/.demonstration-" in bench.status["last_log"])
        assert bench.status["last_log"] in bench.log()
        assert len(read_bag(bench, bench.keep())["joint_states"]) > 30
        assert not list(bench.bags.glob(".*"))
        bench.run(0.05)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_ended_node_stops_the_arm_and_loses_at_most_one_episode(make_bench, ending):
    bench = make_bench(teleop="twist")
    bench.unplug_ball_sensor()
    bench.twist = twist()
    bench.start_recording()
    kept = bench.keep()
    bench.start_recording()
    bench.twist = twist(y=0.2)
    bench.run(0.3)
    assert tool_velocity(bench)[1] > 0.15
    bench.process.send_signal(ending)
    bench.process.wait(20)
    assert_stops(bench, 0.25)
    assert bench.rig.controller.violations() == 0
    assert list(bench.bags.glob("[!.]*")) == [kept]
    assert read_bag(bench, kept)["joint_states"]
    hidden = [read_bag(bench, bag) for bag in bench.bags.glob(".*") if str(bag) in bench.log()]
    assert [len(topics["cup/twist"]) > 15 for topics in hidden] == [True] * (
        ending == signal.SIGINT
    )


def test_a_gamepad_homes_and_steers_only_while_enabled(make_bench):
    bench = make_bench(MujocoRig(positions=HOME + 0.15 * np.eye(7)[6]), teleop="joy")
    controller = bench.rig.controller
    bench.joy = joy(x=1.0)
    bench.run(0.3)
    assert controller.messages == 0
    press(bench, START)
    bench.run(0.5)
    assert bench.status["state"] == "paused", bench.log()
    assert np.ptp(controller.path, axis=0).max() < 1e-4

    bench.joy = joy()
    bench.run(0.3)
    assert (bench.status["state"], bench.rig.joints[1][6] < -0.1) == ("homing", True)
    bench.joy = joy(down=[])
    assert_stops(bench, 0.2)

    bench.joy = joy(z=1.0)  # as a trigger that is mistaken for a stick
    assert bench.run(20, lambda: bench.status["state"] == "recording"), bench.log()
    assert_stops(bench, 0.15)
    assert "at rest" in bench.status["warnings"]
    np.testing.assert_allclose(controller.path[-1], HOME, atol=1e-6)

    bench.joy = joy()
    bench.run(0.04)
    for direction in ([-1.0, 0, 0], [0, 1.0, 0], [0, 0, -1.0], [1.0, -1.0, 1.0]):
        bench.joy = joy(*map(float, direction))
        bench.run(0.45)
        expected = 0.25 * np.array(direction) / np.linalg.norm(direction)
        np.testing.assert_allclose(tool_velocity(bench), expected, atol=0.025)
    press(bench, KEEP)
    (bag,) = bench.bags.iterdir()
    topics = read_bag(bench, bag)
    assert states_in(topics)[-1:] == ["idle"]
    assert states_in(topics).index("recording") > states_in(topics).index("homing")
    assert min(len(topics["joy"]), len(topics[COMMAND_TOPIC])) > 100
    assert controller.violations() == 0


def make_old(message):
    message.header.stamp.sec -= 1
    return message


SPOILT = {
    "joy": {
        "released": joy(y=1.0, down=[]),
        "not finite": joy(x=np.nan, y=1.0),
        "too few axes": Joy(axes=[1.0, 0.0], buttons=joy().buttons),
    },
    "twist": {
        "not finite": twist(x=np.inf, y=1.0),
        "unknown frame": twist(y=1.0, frame="tool0"),
    },
}


@pytest.mark.parametrize(("teleop", "make_input"), [("joy", joy), ("twist", twist)])
def test_a_bad_input_brakes_until_it_is_good_and_at_rest(make_bench, teleop, make_input):
    bench = make_bench(teleop=teleop)
    bench.unplug_ball_sensor()
    setattr(bench, teleop, make_input())
    bench.start_recording()
    edits = [lambda _: None, make_old]
    for number, spoil in enumerate([*edits, *SPOILT[teleop].values()]):
        moving = make_input(y=(-1.0) ** number)
        for message, seconds in ((make_input(), 0.06), (moving, 0.25)):
            setattr(bench, teleop, message)
            bench.run(seconds)
        assert abs(tool_velocity(bench, 0.05)[1]) == pytest.approx(0.25, abs=0.02), bench.log()
        if spoil in edits:
            bench.edit_input = spoil
        else:
            setattr(bench, teleop, spoil)
        assert_stops(bench, 0.35 if spoil is edits[0] else 0.2)
        bench.edit_input = lambda message: message
        setattr(bench, teleop, moving)
        assert_stops(bench, 0.0)
    for complaint in ("stamped", *SPOILT[teleop].keys() - {"released"}):
        assert complaint in bench.status["warnings"]
    assert bench.status["state"] == "recording"

    bench.call("stop")
    bench.node.create_publisher(type(moving), {"joy": "joy", "twist": "cup/twist"}[teleop], 1)
    time.sleep(0.3)  # discovery takes real time
    assert "second node" in bench.call("start").message


def test_wild_input_breaks_no_limit(make_bench):
    widest = {"cup_speed": 3, "joint_speed": 10, "acceleration_share": 1}
    bench, random = make_bench(recorder=widest, teleop="twist"), np.random.default_rng(0)
    bench.unplug_ball_sensor()
    bench.twist = twist()
    bench.start_recording()
    for seconds in [*random.uniform(0.02, 0.3, 15), 1.0, 1.0]:
        bench.twist = twist(*random.normal(size=3) * 10.0 ** random.integers(0, 300))
        bench.run(seconds)
    bench.twist = twist(z=-100.0)
    bench.run(1.5)
    assert bench.status["state"] == "recording", bench.log()
    assert np.abs(np.diff(bench.rig.controller.path, axis=0)).max() / STEP > 1.8
    assert bench.rig.controller.violations() == 0
    assert bench.rig.data.body("tool").xpos[2] > 0
