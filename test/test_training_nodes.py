"""The training nodes as real processes over real rclpy."""

import importlib.util
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from conftest import rl_robot

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

SHORT_SAC = """
method: sac
training: {steps: 2500, gif: false, evaluation_episodes: 2, round_episodes: 3}
learner: {warm_up_steps: 500}
"""


@pytest.fixture
def start(tmp_path):
    namespace, processes = f"/sim/test_{secrets.token_hex(4)}", []

    def start_node(role, **parameters):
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


def test_two_actors_and_a_remote_replay_change_nothing(start, tmp_path):
    config = tmp_path / "short.yaml"
    config.write_text(SHORT_SAC)
    statuses, logs = finish(start_run(start, 2, config=config, seed=4, out=tmp_path / "nodes"))
    assert statuses == [0, 0, 0, 0], logs
    rl_robot("train", "--config", config, "--seed=4", "--out", tmp_path / "single")
    ours, single = (tmp_path / run / "policy.safetensors" for run in ("nodes", "single"))
    assert ours.read_bytes() == single.read_bytes()


def test_bad_input_gets_status_2(start, tmp_path):
    statuses, logs = finish([start("trainer", method="sack", out=tmp_path / "run")])
    assert statuses == [2]
    assert "choose from" in logs[0]


def test_simulation_stays_under_sim_and_ends_when_an_actor_dies(start, tmp_path):
    import rclpy

    config = tmp_path / "endless.yaml"
    config.write_text("method: td3\ntraining: {evaluation_interval: 1, evaluation_episodes: 1}")
    trainer, replay, actor = start_run(start, 1, config=config, out=tmp_path / "run")
    next(line for line in trainer.stderr if "evaluating" in line)

    context = rclpy.Context()
    rclpy.init(context=context)
    observer, topics = rclpy.create_node("observer", context=context), set()
    for _ in range(100):
        topics = {name for name, _ in observer.get_topic_names_and_types()}
        if f"{start.namespace}/replay/replies" in topics:
            break
        time.sleep(0.1)
    rclpy.shutdown(context=context)
    assert f"{start.namespace}/episodes" in topics
    assert all(name.startswith("/sim/") for name in topics - {"/rosout", "/parameter_events"})

    actor.terminate()
    statuses, logs = finish([trainer, replay, actor])
    assert statuses == [1, 1, 130]
    assert "has died" in logs[1]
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
