"""The judge of paddle juggling, on flights that are written down and not simulated."""

import math

import numpy as np
import pytest

from rl_robot.core.compiled import new_record

G, STEP, RADIUS = 9.81, 0.004, 0.02


def flights(peaks, x=0.0):
    """(x, height, speed upwards) of a drop from the first peak, and a flight to each other."""
    for number, peak in enumerate(peaks):
        half = math.sqrt(2 * (peak - RADIUS) / G)
        for time in np.arange(STEP / 2 - half * (number > 0), half, STEP):
            yield x, peak - G * time**2 / 2, -G * time


def judged(rig, samples):
    """The referee at the end or once it is over, and the misses that it gave."""
    referee, ball, misses = new_record(rig.layouts.referee), new_record(rig.layouts.ball), []
    for x, height, rise in samples:
        ball.position, ball.velocity = np.add(rig.home_pose.tool, (x, 0, height)), (0, 0, rise)
        referee.time, referee.miss = referee.time + STEP, math.inf
        rig.task.judge(rig.record, referee, ball, rig.home_tool, STEP)
        misses += [referee.miss] * math.isfinite(referee.miss)
        if referee.is_over:
            break
    return referee, misses


def test_a_ball_that_rides_a_swaying_paddle_is_not_juggled(paddle_rig):
    rig = paddle_rig
    referee, ball = new_record(rig.layouts.referee), new_record(rig.layouts.ball)
    for time in np.arange(0, 5, STEP):
        height, rise = 0.2 + 0.005 * math.sin(6 * time), 0.03 * math.cos(6 * time)
        paddle = rig.home_tool._replace(position=tuple(rig.home_pose.tool + np.r_[0, 0, height]))
        ball.position, ball.velocity = np.add(paddle.position, (0, 0, RADIUS)), (0, 0, rise)
        referee.time = time
        rig.task.judge(rig.record, referee, ball, paddle, STEP)
    assert not referee.is_success


@pytest.mark.parametrize(
    ("peaks", "is_success"),
    [
        ([0.4, 0.3, 0.3, 0.152, 0.498, 0.3], True),
        ([0.4, 0.08, 0.7, 0.3, 0.3], True),  # the flights before the third bounce are free
        ([0.4, 0.3, 0.3, 0.148, 0.3], False),
        ([0.4, 0.3, 0.3, 0.502, 0.3], False),
        ([0.4, 0.3, 0.3, 0.3, 0.3, 0.3, 0.1], False),
    ],
)
def test_every_peak_after_the_third_bounce_must_be_in_the_band(paddle_rig, peaks, is_success):
    referee, _ = judged(paddle_rig, flights(peaks))
    assert (referee.is_success, referee.is_over) == (is_success, not is_success)


def test_each_bounce_counts_once_and_misses_by_its_distance_from_the_centre(paddle_rig):
    referee, misses = judged(paddle_rig, flights([0.3] * 6, x=0.05))
    assert referee.bounces == 5
    assert misses == pytest.approx([0.05] * 5, abs=1e-5)


@pytest.mark.parametrize(
    "ending",
    [
        [(0.0, RADIUS, 0.0)] * 400,  # it lies on the paddle
        [(0.11, RADIUS - 2.4 * step * STEP, -2.4) for step in range(25)],  # it falls past
    ],
)
def test_a_ball_that_stops_bouncing_fails(paddle_rig, ending):
    assert judged(paddle_rig, flights([0.3] * 5))[0].is_success
    referee, _ = judged(paddle_rig, [*flights([0.3] * 5), *ending])
    assert (referee.is_success, referee.is_over) == (False, True)
