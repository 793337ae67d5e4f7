"""Attempts on rigs that differ from their config, with the supervisor in this process."""

import numpy as np
import pytest
from mujoco_rig import MujocoRig
from stepped_bench import SteppedBench


@pytest.mark.parametrize(
    ("rig", "warning"),
    [
        ({"length": 0.48}, "hangs at 0.48"),
        ({"length": 0.32}, "hangs at 0.32"),
        ({"offset": (0.02, 0, 0)}, "mm beside"),
        ({"delay": 0.06}, "ms late"),
    ],
)
def test_a_rig_that_is_a_little_off_only_warns(trained_run, rig, warning):
    bench = SteppedBench(trained_run[0], MujocoRig(**rig))
    assert bench.attempt() in ("catch", "miss"), bench.supervisor.fault
    assert warning in " ".join(bench.station.warnings)


def test_a_ball_lost_over_the_cup_is_looked_for_in_it(trained_run):
    bench = SteppedBench(trained_run[0])

    def hide_over_the_cup(point):
        offset = np.subtract(*(bench.rig.data.body(name).xpos for name in ("ball", "tool")))
        return None if offset[2] > 0 and np.linalg.norm(offset) < 0.17 else point

    bench.edit_sighting = hide_over_the_cup
    bench.attempt()
    bench.run(0.6)
    assert bench.rig.catches == 1
    bench.edit_sighting, bench.states = lambda point: point, []
    assert bench.attempt() == "catch", bench.supervisor.fault
    assert "tipping" in bench.states
