"""Record, import, train and deploy, over real rclpy and against MuJoCo."""

import json

import numpy as np
import pytest
from conftest import make_rig, rl_robot

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

from driver_bench import Bench, RecorderBench
from mcap.reader import make_reader
from mujoco_rig import MujocoRig

from rl_robot.methods.guided.scripted import generate_demonstrations


def test_one_guided_miss_becomes_a_catch(tmp_path):
    rig = make_rig("episode.start_angle=0")
    (miss,) = generate_demonstrations(rig, 1, failures=1, seed=4)
    arm = MujocoRig()
    arm.hang_ball(0, 0, 0.4)
    recorder = RecorderBench(tmp_path, arm)
    try:
        bag = recorder.demonstrate(np.vstack([rig.home, miss.positions[:130]]), rig.period)
    finally:
        recorder.close()
    with next(bag.glob("*.mcap")).open("rb") as file:
        assert make_reader(file).get_summary().statistics.message_count > 500

    demos, run = tmp_path / "demos", tmp_path / "run"
    imported = rl_robot("demos", "import", recorder.bags, "--out", demos, "--json")
    assert [each["catch"] for each in json.loads(imported.stdout)["imported"]] == [False]
    options = "--method=power", "--set=episode.start_angle=0", "--set=training.gif=false", "--json"
    trained = rl_robot("train", "--demos", demos, "--out", run, *options)
    assert json.loads(trained.stdout)["status"] == "learned", trained.stderr

    bench = Bench(tmp_path, MujocoRig(), policy=run)  # whose ball swings, and must be stilled
    try:
        bench.run(0.2)
        results = [bench.attempt()["result"] for _ in range(2)]
    finally:
        bench.close()
    assert (results, bench.rig.controller.violations()) == (["catch"] * 2, 0), bench.log()
