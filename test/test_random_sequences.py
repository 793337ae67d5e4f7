"""The first of benchmarks/sequences.py's 200 sequences, and that its judge can fail."""

import numpy as np
import pytest
from random_sequences import Sequence, WatchedRig
from stepped_bench import SteppedBench

from rl_robot.deploy.braking_watch import BrakingWatch
from rl_robot.deploy.link import Link
from rl_robot.deploy.timeline import Timeline


def make_sequence(policy, seed, *, knows_the_box=True):
    rig = WatchedRig(seed)
    assignments = rig.assignments if knows_the_box else rig.assignments[1:]
    return Sequence(SteppedBench(policy, rig, assignments), seed)


@pytest.mark.parametrize(
    "seed", [*range(9), 108]
)  # in the last, joint states freeze as a joint turns
def test_the_arm_moves_only_when_asked_and_where_it_may(trained_run, seed):
    assert make_sequence(trained_run[0], seed).play() == []


@pytest.mark.parametrize(
    ("guard", "mishap", "finding"),
    [
        (
            (BrakingWatch, "_are_joints_true", lambda *_: False),
            Sequence.pause,
            "motion without a start",
        ),
        ((BrakingWatch, "_are_joints_true", lambda *_: False), Sequence.robot_stop, "on release"),
        (
            (Timeline, "check", Timeline.now),
            lambda each: each.bench.step_clock(-0.03),
            "limits were broken",
        ),
        ((Link, "check", lambda *_, **__: None), Sequence.change_controller, "limits were broken"),
        (None, None, "the box was entered"),
    ],
)
def test_the_judge_sees_a_guard_that_is_missing(trained_run, monkeypatch, guard, mishap, finding):
    if guard:
        monkeypatch.setattr(*guard)
    sequence = make_sequence(trained_run[0], 0, knows_the_box=False)
    bench, rig = sequence.bench, sequence.rig
    rig.box, rig.pause_time = np.array([[0.3, -3, 0], [3, 3, 0.42]]), 0.01
    rig.controller.lose_tolerances()
    bench.run(1.2)
    assert bench.start()
    rig.permit()
    assert bench.run(30, lambda: bench.station.state == "swinging" and rig.speed > 1)
    if guard:
        mishap(sequence)
        bench.run(0.1)
    else:
        bench.finish()
    assert any(finding in text for text, _ in sequence.conclude())
