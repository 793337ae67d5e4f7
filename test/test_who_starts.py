"""Only one node of a name works, and only a named gamepad with its enable button starts it."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest
from conftest import PROJECT

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

import rclpy
from driver_bench import Bench, LearningBench, RecorderBench, start_node
from mujoco_rig import MujocoRig
from sensor_msgs.msg import Joy

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message
from rl_robot.deploy.steering import Gamepad
from rl_robot.replay.buffer import make_replay
from rl_robot.ros.replay_node import ReplayService
from rl_robot.runtime.run_folder import RunRequest

START, STOP, ENABLE = 0, 1, 9
OLD_RUN = PROJECT / "test" / "data" / "stored" / "0.2.0" / "run"


@pytest.fixture
def start(tmp_path):
    """Starts a node, whose `ending()` is then its exit status and its log."""
    with ExitStack() as held:

        def start_one(executable, namespace, **parameters):
            log = tmp_path / f"{executable}_{time.time_ns()}.log"
            process = held.enter_context(start_node(executable, namespace, log, **parameters))
            held.callback(process.kill)
            process.ending = lambda: (process.wait(30), log.read_text())
            return process

        yield start_one


@pytest.fixture
def ros():
    rclpy.init(args=[])
    yield
    rclpy.shutdown()


def tap(bench, *buttons):
    for down in ((), buttons, ()):
        bench.joy = Joy(axes=[0.0] * 6, buttons=[int(n in down) for n in range(21)])
        bench.run(0.1)


def test_a_second_node_refuses_and_the_first_one_catches(trained_run, tmp_path, start):
    with closing(Bench(tmp_path, MujocoRig(), policy=trained_run[0])) as bench:
        bench.run(0.2)
        bench.call("start")
        assert bench.run(20, lambda: bench.status["state"] == "swinging"), bench.log()
        status, log = start("policy_node", bench.namespace, policy=trained_run[0]).ending()
        assert (status, f"{bench.namespace}/policy is taken" in log) == (2, True), log
        assert (bench.finish()["result"], bench.rig.catches) == ("catch", 1)

        bench.process.kill()
        bench.process.wait()
        bench.process, bench.status = (
            start("policy_node", bench.namespace, policy=trained_run[0]),
            {},
        )
        bench.wait_for(lambda: bench.status.get("catches") == "0")


def test_a_launch_keeps_simulations_and_real_arms_apart():
    from rl_robot.ros.namespaces import namespace_for

    simulated = [namespace_for("sim", given) for given in ("", "/left/", "sim/left", "simon")]
    assert simulated == ["/sim", "/sim/left", "/sim/left", "/sim/simon"]
    assert [namespace_for("real", given) for given in ("/", "simon")] == ["", "/simon"]
    for robot, given in (("real", "sim"), ("real", "/sim/left"), ("sim", "../left")):
        with pytest.raises(InputError, match="namespace"):
            namespace_for(robot, given)


def test_of_claims_over_the_network_exactly_one_stands(ros):
    from rl_robot.ros.name_claim import NameClaim

    def wins(claim):
        try:
            with claim.contest(0.0):
                nodes.append(rclpy.create_node("policy", namespace="/lab"))
                claim.hold(nodes[-1])
        except InputError:
            return False
        return True

    nodes, with_a_slow_clock = [], NameClaim("/lab/policy")
    with ThreadPoolExecutor() as threads:
        assert sum(threads.map(wins, [NameClaim("/lab/policy") for _ in range(3)])) == 1
    assert not wins(with_a_slow_clock)


def test_a_node_of_another_package_has_its_name_too(ros):
    from rl_robot.ros.name_claim import NameClaim

    stranger = rclpy.create_node("recorder", namespace="/lab")
    claim = NameClaim(stranger.get_fully_qualified_name())
    with pytest.raises(InputError, match="/lab/recorder is taken"), claim.contest(0.0):
        pass


def test_strangers_neither_start_nor_hear_nor_end_a_run_on_the_arm(trained_run, tmp_path, start):
    (config := tmp_path / "rig.yaml").write_text("training: {gif: false, evaluation_episodes: 2}")
    given = {"policy": trained_run[0], "config": config}
    with closing(LearningBench(tmp_path, MujocoRig(), **given)) as bench:
        bench.wait_for(lambda: "The next policy is ready" in bench.log(), 60)
        tap(bench, START)
        tap(bench, ENABLE, START)
        bench.run(0.5)
        assert (bench.rig.controller.messages, bench.states) == (0, ["idle"])

        kinds = {kind for _, kinds in bench.node.get_topic_names_and_types() for kind in kinds}
        assert "std_msgs/msg/UInt8MultiArray" not in kinds

        given |= {"robot": "real", "out": tmp_path / "second"}
        second = [start("trainer_node", bench.namespace, **given)]
        second += [
            start(f"{role}_node", bench.namespace, robot="real") for role in ("replay", "actor")
        ]
        assert [(status, "is taken" in log) for status, log in (n.ending() for n in second)] == [
            (2, True)
        ] * 3
        assert not given["out"].exists()
        bench.call("start")
        assert bench.run(20, lambda: bench.status["state"] == "swinging"), bench.log()
        assert [each.poll() for each in (bench.trainer, bench.replay)] == [None, None]


@pytest.mark.parametrize("is_named", [False, True])
def test_the_recorder_starts_by_a_named_gamepad_with_enable_held(tmp_path, is_named):
    (config := tmp_path / "rig.yaml").write_text("recorder.gamepad.topic: joy")
    config = config if is_named else OLD_RUN / "config.yaml"
    with closing(RecorderBench(tmp_path, MujocoRig(), config=config)) as bench:
        tap(bench, START)
        assert bench.states == ["idle"]
        tap(bench, ENABLE, START)
        assert bench.status["state"] == ("recording" if is_named else "idle")
        tap(bench, STOP)
        assert bench.status["state"] == "idle"


def test_stop_counts_even_after_a_gap():
    gamepad = Gamepad(load_settings().recorder)
    gamepad.add([0] * 6, [int(n == STOP) for n in range(21)], 0.0, 0.0)
    assert gamepad.presses == ["stop"]


@pytest.mark.parametrize("topic", ["joy", "null"])
def test_a_run_remembers_whether_a_gamepad_was_named(tmp_path, topic):
    request = RunRequest([], [f"recorder.gamepad.topic={topic}"], tmp_path)
    with request.hold(request.settings()):
        resumed = RunRequest([], [], resume=tmp_path).settings()
    assert resumed.recorder.gamepad.is_named == (topic == "joy")


def test_a_dead_man_button_needs_a_gamepad(trained_run, tmp_path, start):
    (config := tmp_path / "rig.yaml").write_text("robot.dead_man: true")
    given = {"policy": trained_run[0], "config": config, "out": tmp_path / "run"}
    status, log = start("trainer_node", "/sim/no_gamepad", robot="real", **given).ending()
    assert (status, "recorder.gamepad.topic" in log) == (2, True), log


def test_the_replay_node_writes_nowhere_that_a_message_names(tmp_path):
    service = ReplayService(make_replay(load_settings()))
    for request in ("save", "give state"):
        header = {"request": request, "folder": str(tmp_path), "checkpoint": 1, "is_first": True}
        reply = service.handle(Message(header, {}))
    assert not any(tmp_path.iterdir())
    assert np.size(reply.arrays["piece"])
