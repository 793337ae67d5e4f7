"""A stopped arm, a slowed controller, a sagging servo and frozen joint states are told apart."""

import numpy as np
import pytest
from mujoco_rig import MujocoRig
from stepped_bench import SteppedBench


def in_mid_swing(policy, seed):
    rig = MujocoRig(seed, is_soft=seed % 2)
    rig.encoder_noise = 1e-4
    bench = SteppedBench(policy, rig)
    bench.run(0.3)
    assert bench.start()
    assert bench.run(9, lambda: bench.station.state == "swinging")
    bench.run(0.1 * seed)
    return bench


@pytest.mark.parametrize("seed", range(12))
def test_a_stopped_arm_with_noisy_encoders_is_not_blamed_on_the_slider(trained_run, seed):
    bench = in_mid_swing(trained_run[0], seed)
    bench.rig.is_stopped = True
    bench.finish()
    assert "stopped" in bench.supervisor.fault
    assert "speed slider" not in bench.supervisor.fault


@pytest.mark.parametrize("seed", range(4))
def test_speed_scaling_is_found_without_its_topic(trained_run, seed):
    bench = in_mid_swing(trained_run[0], seed)
    bench.rig.slider = np.random.default_rng(seed).uniform(0.2, 0.6)
    bench.edit_joints = lambda _: bench.rig.target  # a servo quick enough to show the jumps
    bench.finish()
    assert "speed slider" in bench.supervisor.fault


@pytest.mark.parametrize("seed", [2, 5, 7, 9])
@pytest.mark.parametrize("noise", [0, 2e-5])
@pytest.mark.parametrize("frozen", [[0], range(7)])
def test_the_arm_is_not_taken_back_to_frozen_joint_states(trained_run, seed, noise, frozen):
    bench = in_mid_swing(trained_run[0], seed)
    rig, is_frozen = bench.rig, np.isin(range(7), frozen)
    stale = rig.joints[0]
    bench.edit_joints = lambda now: np.where(is_frozen, rig.random.normal(stale, noise), now)
    bench.finish()
    bench.run(0.5)
    at_rest = rig.target
    bench.run(2)
    np.testing.assert_allclose(rig.target, at_rest, atol=1e-6)


@pytest.mark.parametrize(
    ("seed", "deceleration", "has_tolerances"),
    [(3, 3, True), (6, 3, True), (9, 3, True), (3, 20, False), (9, 20, False)],
)
def test_the_command_comes_to_an_arm_that_slid(trained_run, seed, deceleration, has_tolerances):
    bench = in_mid_swing(trained_run[0], seed)
    rig = bench.rig
    if not has_tolerances:
        rig.controller.lose_tolerances()
    rig.is_stopped, rig.deceleration = True, deceleration
    bench.run(2.5)
    np.testing.assert_allclose(rig.controller.path[-1], rig.joints[0], atol=0.02)


@pytest.mark.parametrize(("sag", "is_refused"), [(0.012, False), (0.017, True), (0.025, True)])
def test_a_static_error_beyond_the_goal_tolerance_is_refused(trained_run, sag, is_refused):
    bench = SteppedBench(trained_run[0], MujocoRig(is_soft=True))
    bench.rig.sag = sag * np.eye(7)[6]
    bench.run(1)
    bench.attempt()
    bench.run(2)
    assert ("panda_joint7 rests" in bench.supervisor.fault) == is_refused
    assert ("swinging" not in bench.states) == is_refused
    assert not any("robot stopped" in each for each in bench.station.warnings)
    assert is_refused or bench.rig.controller.violations() == 0
