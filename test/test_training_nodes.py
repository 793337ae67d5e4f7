"""The training nodes as real processes over real rclpy."""

import importlib.util
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest
from conftest import rl_robot
from hypothesis import given
from hypothesis import strategies as st

from rl_robot import __version__
from rl_robot.config.loader import load_settings
from rl_robot.core.packing import Message
from rl_robot.replay.experience import Episode
from rl_robot.ros.numbering import Answerer, OpenRequest
from rl_robot.runtime.episode_messages import encode_episodes

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

FAMILIES = {
    "prioritised": """
        method: sac
        training: {steps: 1200, gif: false, evaluation_episodes: 2, round_episodes: 3}
        learner: {warm_up_steps: 500, prioritised: true}""",
    "on-policy": "{env: CartPole-v1, method: ppo, training: {steps: 3000}}",
    "tabular": "{env: FrozenLake-v1, method: q-learning, training: {steps: 2000}}",
}
SEARCH = "{env: Pendulum-v1, method: es, training: {steps: 60000}, search: {population: 8}}"


@pytest.fixture
def start(tmp_path):
    namespace, processes = f"/sim/test_{secrets.token_hex(4)}", []

    def start_node(role, namespace=namespace, **parameters):
        program = f"import sys; from rl_robot.ros.{role}_node import main; sys.exit(main())"
        command = [sys.executable, "-c", program, "--ros-args", "-r", f"__ns:={namespace}"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        environment = os.environ | {"ROS_LOG_DIR": str(tmp_path / "logs")}
        processes.append(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        )
        return processes[-1]

    start_node.namespace = namespace
    yield start_node
    for process in processes:
        process.kill()
        process.communicate()


def start_run(start, actors, **parameters):
    trainer = start("trainer", **parameters)
    return [trainer, start("replay"), *(start("actor") for _ in range(actors))]


def finish(nodes):
    logs = [node.communicate(timeout=200)[1] for node in nodes]
    assert not any("Traceback" in log for log in logs), logs
    return [node.returncode for node in nodes], logs


def test_the_nodes_learn_the_same_policy_as_one_process(start, trained_run, tmp_path):
    statuses, logs = finish(start_run(start, 1, out=tmp_path / "run"))
    assert statuses == [0, 0, 0], logs
    assert "Learned the task" in logs[0]
    ours, single = (run / "policy.safetensors" for run in (tmp_path / "run", trained_run[0]))
    assert ours.read_bytes() == single.read_bytes()


def read_until(node, text):
    assert any(text in line for line in node.stderr), f"the node ended before it said {text!r}"


def is_like_one_process(folder, config):
    rl_robot("train", "--config", config, "--out", folder.with_name("single"))
    ours, single = (run / "policy.safetensors" for run in (folder, folder.with_name("single")))
    return ours.read_bytes() == single.read_bytes()


@pytest.mark.parametrize("family", FAMILIES)
def test_nodes_and_a_remote_replay_change_nothing(start, tmp_path, family):
    config = tmp_path / "short.yaml"
    config.write_text(FAMILIES[family])
    statuses, logs = finish(start_run(start, 1, config=config, out=tmp_path / "nodes"))
    assert statuses == [0, 0, 0], logs
    assert is_like_one_process(tmp_path / "nodes", config)


def test_actors_join_and_leave_a_search(start, tmp_path):
    config = tmp_path / "search.yaml"
    config.write_text(SEARCH)
    trainer, replay, first = start_run(start, 1, config=config, out=tmp_path / "nodes")
    read_until(trainer, "evaluating")
    first.send_signal(signal.SIGSTOP)  # it holds a part, so the run cannot end without it
    second = start("actor")
    read_until(trainer, "has joined")
    first.terminate()
    first.send_signal(signal.SIGCONT)
    read_until(trainer, "has left")
    statuses, logs = finish([trainer, replay, first, second])
    assert statuses == [0, 0, 130, 0], logs
    assert is_like_one_process(tmp_path / "nodes", config)


def test_the_replay_node_takes_big_messages_and_passes_on_errors(start, tmp_path):
    import rclpy

    from rl_robot.ros.remote import Remote
    from rl_robot.ros.training_node import TrainingNode

    values = np.random.default_rng(0).random((8, 1001, 400), np.float32)  # 13 MB
    episodes = [Episode(each, each[1:, :2], each[1:, 0], is_terminated=True) for each in values]
    settings = load_settings([], ["method=sac", "learner.replay_capacity=100"])
    start("replay")
    rclpy.init(args=["--ros-args", "-r", f"__ns:={start.namespace}"])
    try:
        node = TrainingNode("trainer", is_real=False)
        setup = {"settings": settings.model_dump(mode="json"), "version": __version__}
        node.sender("setup")(Message(setup, {}))
        remote = Remote(node)
        remote.add(episodes)
        assert np.array_equal([each.observations for each in remote.newest()], values)
        (tmp_path / "file").touch()
        with pytest.raises(OSError, match="file"):
            remote.save(tmp_path / "file" / "folder", 1)
        remote.save(tmp_path, 1)
        expected = remote.sample(4)
        remote.restore(tmp_path, 1)
        assert np.array_equal(remote.sample(4).observations, expected.observations)
    finally:
        rclpy.shutdown()


@given(st.integers(0, 1000))
def test_lost_doubled_and_stale_messages_change_nothing(seed):
    random, handled, requests, replies = np.random.default_rng(seed), [], [], []

    def arriving(sent):
        """The newest message, an old one, or none."""
        places = random.integers(max(len(sent) - 3, 0), len(sent) + 1, size=2)
        return [sent[place] for place in places if place < len(sent)]

    answerer = Answerer(lambda each: handled.append(each.header["number"]) or each, replies.append)
    with mock.patch("rl_robot.ros.numbering.FIRST_WAIT", -1.0):
        for number in range(1, 6):
            request = OpenRequest(requests.append, Message({"number": number}, {}))
            while number not in [reply.header["number"] for reply in arriving(replies)]:
                request.repeat_if_overdue()
                for each in arriving(requests):
                    answerer.take(each)
    assert handled == [1, 2, 3, 4, 5]


def test_only_the_answers_that_the_trainer_names_are_stored():
    from rl_robot.ros.replay_node import ReplayService

    replay = mock.Mock()
    service = ReplayService(replay)
    for number in (2, 1, 3, 2):
        episode = Episode(
            np.zeros((2, 1)), np.zeros((1, 1)), np.array([number]), is_terminated=True
        )
        assert not service.hold(encode_episodes([episode], number=number)).arrays
    service.handle(Message({"request": "store", "answers": [3, 2]}, {}))
    assert [each.rewards[0] for each in replay.add.call_args.args[0]] == [3, 2]


def test_open_discovery_is_refused_outside_sim(start):
    statuses, logs = finish([start("actor", "/arm", discovery="subnet")])
    assert statuses == [2]
    assert "must stay under /sim" in logs[0]


def test_bad_input_gets_status_2(start, tmp_path):
    statuses, logs = finish([start("trainer", method="sack", out=tmp_path / "run")])
    assert statuses == [2]
    assert "choose from" in logs[0]


def test_simulation_stays_under_sim_and_ends_when_no_actor_is_left(start, tmp_path):
    import rclpy

    config = tmp_path / "endless.yaml"
    config.write_text(SEARCH.replace("steps: 60000}", "steps: 9000000}, scale: {patience: 10}"))
    actor, replay = start("actor"), start("replay")
    trainer = start("trainer", config=config, out=tmp_path / "run")
    read_until(trainer, "evaluating")

    context = rclpy.Context()
    rclpy.init(context=context)
    observer, topics = rclpy.create_node("observer", context=context), set()
    for _ in range(100):
        topics = {name for name, _ in observer.get_topic_names_and_types()}
        if {f"{start.namespace}/{name}" for name in ("replay/replies", "episodes")} <= topics:
            break
        time.sleep(0.1)
    rclpy.shutdown(context=context)
    assert f"{start.namespace}/episodes" in topics
    assert all(name.startswith("/sim/") for name in topics - {"/rosout", "/parameter_events"})

    actor.terminate()
    statuses, logs = finish([trainer, replay, actor])
    assert statuses == [1, 0, 130]
    assert "no actor or worker for 10 s" in logs[0]
    assert json.loads((tmp_path / "run" / "run.json").read_text())["status"] == "stopped"


@pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="launch_ros is not installed; source a ROS 2 workspace that holds this package",
)
@pytest.mark.parametrize(("argument", "status"), [("seed:=0", 0), ("method:=sack", 1)])
def test_the_launch_ends_by_itself(tmp_path, argument, status):
    command = ["ros2", "launch", "rl_robot", "train.launch.py", argument, "out:=010"]
    assert subprocess.run(command, cwd=tmp_path, timeout=300).returncode == status
    assert (tmp_path / "010" / "policy.safetensors").exists() == (status == 0)
