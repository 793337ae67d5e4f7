"""Each reason for a failure, against what the ball and the arm really did in MuJoCo."""

import re

import numpy as np
import pytest
from mujoco_rig import MujocoRig, PaddleRig
from stepped_bench import SteppedBench
from witness import Witness


def figures(text):
    return [float(each) for each in re.findall(r"[+-]?\d+(?:\.\d+)?", text)]


@pytest.fixture
def bench(trained_run):
    return SteppedBench(trained_run[0], MujocoRig())


def miss(bench):
    """Its reasons' texts by their causes."""
    assert (bench.attempt(), bench.rig.catches) == ("miss", 0), bench.supervisor.fault
    return dict(bench.station.reasons)


@pytest.mark.parametrize(
    ("gust", "direction"), [((1.2, 0, 0), "away from the base"), ((-1.2, 0, 0), "towards the base")]
)
def test_a_wide_ball_is_placed(bench, gust, direction):
    witness = Witness(bench)
    witness.push_in_flight(gust)
    ((cause, text),) = miss(bench).items()
    x, y = 1000 * witness.arrivals()[0]
    assert (cause, witness.has_touched_rim()) == ("wide", False)
    assert figures(text) == pytest.approx([np.hypot(x, y), x, y], abs=8)
    assert abs(x) < abs(y) or direction in text
    assert x * gust[0] > 0
    assert bench.start()
    assert bench.station.reasons == []


def test_a_ball_on_the_rim_is_placed(bench):
    witness = Witness(bench)
    witness.drop_at((0.0, 0.044, 0.05))
    ((cause, text),) = miss(bench).items()
    x, y = 1000 * witness.arrivals()[0]
    assert (cause, witness.has_touched_rim(), bench.rig.bounce_outs) == ("hit the rim", True, 0)
    assert figures(text) == pytest.approx([np.hypot(x, y), x, y], abs=5)
    assert "to the arm's left" in text


def test_a_bounce_out_is_told_from_a_miss(bench):
    witness = Witness(bench)
    witness.when(lambda offset: np.linalg.norm(offset - [0, 0, -0.04]) < 0.018, witness.eject)
    ((cause, text),) = miss(bench).items()
    assert (cause, bench.rig.bounce_outs) == ("bounced out", 1)
    assert figures(text)[1:] == pytest.approx(1000 * witness.arrivals()[0], abs=5)


def test_a_low_swing_of_a_late_arm_has_both_reasons(bench):
    witness, controller, targets = Witness(bench), bench.rig.controller, []
    sample, bench.rig.DRAG = controller.sample, 60 * bench.rig.DRAG

    def sample_late(*arguments, **options):
        targets.append(sample(*arguments, **options))
        return targets[max(len(targets) - 61, 0)]  # ms

    controller.sample = sample_late
    reasons, peak = miss(bench), max(1000 * witness.offsets, key=lambda offset: offset[2])
    assert list(reasons) == ["too low", "arm lagged"]
    assert "below the rim" in reasons["too low"]
    assert figures(reasons["too low"])[0] == pytest.approx(-peak[2], abs=3)
    assert figures(reasons["too low"])[1] == pytest.approx(np.hypot(*peak[:2]), abs=20)
    assert figures(reasons["arm lagged"])[0] == pytest.approx(60, abs=5)


def test_a_ball_that_was_out_of_sight_is_lost(bench):
    witness, blind = Witness(bench), []
    witness.when(lambda offset: offset[2] > -0.2, lambda: blind.append(bench.rig.time))
    witness.push_in_flight((1.2, 0, 0))
    bench.edit_sighting = lambda seen: None if blind and bench.rig.time < blind[0] + 0.17 else seen
    span, since = figures(miss(bench)["ball lost"])
    assert span == pytest.approx(0.17, abs=0.025)
    assert since == pytest.approx(blind[0] - witness.began, abs=0.05)


def test_a_soft_arm_strays(trained_run):
    bench = SteppedBench(trained_run[0], MujocoRig(is_soft=True))
    Witness(bench).push_in_flight((1.2, 0, 0))
    assert "arm strayed" in miss(bench)


def test_a_flight_that_is_too_high_is_measured(juggling_run):
    bench = SteppedBench(juggling_run, PaddleRig())
    witness = Witness(bench, top=0.0)
    witness.when(
        lambda at: bench.rig.bounces == 4 and at[2] > 0.08, lambda: witness.push((0, 0, 1.5))
    )
    (peak,) = figures(bench.rig.attempt(bench))
    ((cause, text),) = bench.station.reasons
    assert (cause, figures(text)[1]) == ("goal not met", pytest.approx(1000 * peak, abs=10))


def test_another_task_gets_the_general_reasons(juggling_run):
    bench = SteppedBench(juggling_run, PaddleRig())
    witness = Witness(bench, top=0.0)
    witness.when(lambda _: bench.rig.bounces == 2, lambda: witness.push((0, -1.5, 0)))
    assert bench.rig.attempt(bench) == "it fell"
    (cause, text), *_ = bench.station.reasons
    assert (bench.station.result, cause) == ("failure", "wide")
    assert figures(text)[1:] == pytest.approx(1000 * witness.arrivals()[-1], abs=15)
    assert "to the arm's right" in text
