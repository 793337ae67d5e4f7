"""policy_node when its clock is set, its process is paused, or its disk is full."""

import ctypes
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")

from driver_bench import swing_half_way

import rl_robot
from rl_robot.recordings.bag import read_bag

PTRACE_SEIZE, PTRACE_INTERRUPT, PTRACE_DETACH = 0x4206, 0x4207, 17


def assert_it_holds(bench, words):
    bench.run(0.7)
    at_rest = bench.rig.joints[0]
    bench.run(2.8)
    np.testing.assert_allclose(bench.rig.joints[0], at_rest, atol=1e-4)
    assert bench.status["state"] == "fault"
    assert words in bench.status["message"]
    assert bench.rig.controller.violations() == 0


def limit_files(bench, size):
    """No file of the node's can then grow, as on a full disk."""
    resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_clock_that_steps_back_is_a_fault_that_holds_until_a_start(make_bench):
    bench = make_bench()
    swing_half_way(bench)
    bench.step_clock(-3)
    assert_it_holds(bench, "jumped")
    (swing,) = read_bag(Path(bench.status["last_log"]))[0].attempts
    assert swing.end - swing.start == pytest.approx(0.9, abs=0.1)

    bench.step_clock(-3600)
    bench.run(0.3)
    assert bench.start(), bench.log()
    assert bench.run(3, lambda: np.abs(bench.rig.joints[1]).max() > 0.05), bench.log()


def test_a_clock_that_steps_forward_before_the_first_command_is_a_fault(make_bench):
    bench = make_bench()
    assert bench.start()
    bench.step_clock(3)
    assert_it_holds(bench, "time jumped")


def test_a_pause_of_the_process_is_a_fault_and_takes_back_a_start_sent_in_it(make_bench):
    bench = make_bench()
    assert bench.start()
    bench.process.send_signal(signal.SIGSTOP)
    late = bench.request("start")
    bench.idle(0.3)
    bench.process.send_signal(signal.SIGCONT)
    bench.wait_for(late.done)
    assert_it_holds(bench, "paused")


def test_a_pause_that_sends_no_signal_takes_back_a_start_too(make_bench):
    """A debugger's, as here, or a container's."""
    bench, ptrace = make_bench(), ctypes.CDLL(None).ptrace
    if ptrace(PTRACE_SEIZE, bench.process.pid, None, None):
        pytest.skip("this system does not allow ptrace")
    ptrace(PTRACE_INTERRUPT, bench.process.pid, None, None)
    late = bench.request("start")
    time.sleep(2.3)
    ptrace(PTRACE_DETACH, bench.process.pid, None, None)
    bench.wait_for(late.done)
    assert not late.result().success
    assert "paused" in late.result().message


def test_a_journal_that_holds_nothing_blocks_no_import(make_bench, tmp_path):
    bench = make_bench()
    assert bench.attempt()["result"] == "catch"
    bench.wait_for(lambda: bench.status["last_log"])
    (bench.bags / "attempt-0").mkdir()
    (bench.bags / "attempt-0" / "attempt-0.mcap").touch()
    result = rl_robot.import_demos(bench.bags, tmp_path / "demos")
    assert (len(result["imported"]), len(result["skipped"])) == (1, 1)


def test_a_full_disk_hides_no_fault_refuses_starts_and_loses_no_bag(make_bench):
    bench = make_bench()
    swing_half_way(bench)
    limit_files(bench, 0)
    bench.edit_joints = lambda _: None
    bench.run(0.6)
    bench.edit_joints = lambda message: message
    bench.run(0.3)
    assert "stale" in bench.status["message"]
    assert "could not be written" in bench.status["message"]
    assert not bench.start()
    (bag,) = bench.bags.iterdir()
    assert read_bag(bag)[0].attempts  # what was written before the disk filled

    limit_files(bench, 4 << 20)  # room for this bag, but not for any that may follow
    assert "The log needs" in bench.call("start").message
    assert read_bag(bag)[0].attempts[0].end < np.inf
    limit_files(bench, resource.RLIM_INFINITY)
    assert bench.start()


def test_a_calibration_outlives_a_full_disk(make_bench):
    bench = make_bench()
    bench.joint_rate = 100  # which is enough, and sooner
    assert bench.start("calibrate")
    bench.run(1)
    limit_files(bench, 0)
    bench.finish()
    bench.wait_for(lambda: "calibrated" in bench.status["result"])
    shown = yaml.safe_load(bench.status["result"].partition("config: ")[2])
    np.testing.assert_allclose(shown["ball_sensor"]["position"], 0, atol=0.005)

    limit_files(bench, resource.RLIM_INFINITY)
    bench.process.send_signal(signal.SIGINT)
    bench.process.wait(20)
    (path,) = bench.bags.glob("calibration-*/ball_sensor.yaml")
    assert yaml.safe_load(path.read_text()) == shown
