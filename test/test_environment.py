import gymnasium
import numpy as np
import pybullet
import pytest
from conftest import make_rig, put_ball
from gymnasium.utils.env_checker import check_env

from rl_robot.core.compiled import new_record
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.simulation.environment import ArmEnv
from rl_robot.simulation.sensor import SENSOR, expose, has_arrival, start_sensor, take_arrival

REST = np.zeros(3, np.float32)


def drop(environment, offset, velocity=(0, 0, 0)):
    """Move the ball, and hold the arm still to the episode's end."""
    environment.reset(seed=0)
    put_ball(environment.world, offset, velocity)
    environment.attempt.referee.offset = offset
    for steps in range(1, 999):
        *_, terminated, truncated, info = environment.step(REST)
        if terminated or truncated:
            return steps, terminated, info["is_success"]
    raise AssertionError("the episode never ended")


@pytest.fixture
def environment(rig):
    with ArmEnv(rig) as made:
        yield made


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["BallInCup", "PaddleJuggle"])
def test_passes_the_gymnasium_checker(monkeypatch, name):
    monkeypatch.setattr(pybullet, "GUI", pybullet.DIRECT)  # it opens every render mode
    with gymnasium.make(f"rl_robot/{name}-v0") as made:
        check_env(made.unwrapped)


def test_a_catch_takes_half_a_second_in_the_cup(environment):
    steps, terminated, is_success = drop(environment, (0.005, 0, 0.3))
    assert (terminated, is_success) == (True, True)
    assert steps * 0.02 == pytest.approx(np.sqrt(2 * 0.23 / 9.81) + 0.5, abs=0.025)


def test_a_ball_that_did_not_come_through_the_opening_is_no_catch(environment):
    assert drop(environment, (0, 0, 0.021)) == (200, False, False)


def test_touching_the_arm_ends_the_episode(environment):
    assert drop(environment, (-0.25, 0, 0.25))[1:] == (True, False)


def test_a_broken_limit_is_counted_and_spoils_a_catch():
    rig = make_rig()
    rig.limits.upper[0] = -0.1  # behind the limiter's back
    with ArmEnv(rig) as environment:
        assert drop(environment, (0, 0, 0.3))[1:] == (True, False)


def test_stepping_past_the_end_is_an_error(environment):
    assert drop(environment, (0, 0, -0.39)) == (200, False, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        environment.step(REST)


def test_a_seed_decides_an_episode_whatever_came_before(environment):
    def observations():
        environment.reset(seed=5)
        return [environment.step(np.sin([step / 9, step / 7, 0]))[0] for step in range(40)]

    first = observations()
    drop(environment, (0.01, 0, 0.3))
    np.testing.assert_array_equal(observations(), first)


def test_conditions_fill_the_tasks_ranges(rig):
    drawn = draw_conditions(rig, np.random.default_rng(0), 5000)
    balls, offsets = drawn["ball"], drawn["ball"]["position"] - rig.home_pose.tool
    offsets += (0, 0, 0.004)  # from the knot
    angles = np.arcsin(offsets[:, 1] / balls["string_length"])
    for values, ends in [
        (balls["string_length"], (0.39, 0.41)),
        (balls["mass"], (0.0192, 0.0288)),
        (drawn["sighting_delay"], (0.005, 0.025)),
        (drawn["command_delay"], (0, 0.01)),
        (balls["restitution"], (0.52, 0.58)),
        (balls["floor_restitution"], (0.22, 0.28)),
        (angles, (-0.1, 0.1)),
    ]:
        np.testing.assert_allclose((values.min(), values.max()), ends, atol=np.ptp(ends) / 200)
    np.testing.assert_allclose(np.linalg.norm(offsets, axis=1), balls["string_length"])
    assert not balls["velocity"].any()


@pytest.mark.filterwarnings("ignore:overflow")  # the generator wraps on purpose
def test_the_sensor_has_the_tasks_rate_noise_dropouts_and_delay(rig):
    sensor, arrivals = new_record(SENSOR), []
    start_sensor(sensor, rig.record, (0.0, 0.0, 0.0), 0.015, 7)
    for time in np.arange(1, 7501) * 0.004:
        expose(sensor, rig.record, time, 0.004, (time, 0.0, 0.0), time > 25)
        while has_arrival(sensor, time):
            stamp, seen = take_arrival(sensor)
            arrivals.append((time - stamp, stamp, *np.subtract(seen, (stamp, 0, 0))))
    delays, stamps, *errors = np.transpose(arrivals)
    assert len(stamps) / (25 * 120) == pytest.approx(0.97, abs=0.01)
    assert stamps.max() <= 25
    assert 0.015 <= delays.min() < delays.max() <= 0.019
    np.testing.assert_allclose(np.std(errors, axis=1), 0.0005, rtol=0.05)


def test_the_miss_is_interpolated_and_counts_only_going_down(rig):
    referee, ball = new_record(rig.layouts.referee, miss=np.inf), new_record(rig.layouts.ball)
    for offset, miss in [((0.1, 0.0, 0.08), np.inf), ((0.2, 0.0, 0.04), 0.125)]:
        ball.position = rig.home_pose.tool + offset
        rig.task.judge(rig.record, referee, ball, rig.home_tool._replace(normal=(0, 0, 1)), 0.004)
        assert referee.miss == pytest.approx(miss)
