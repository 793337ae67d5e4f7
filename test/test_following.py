"""The guard tells an arm that stands still from a controller whose time is slowed."""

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
