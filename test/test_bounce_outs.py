"""A ball that leaves the cup again. Node and import must say what MuJoCo says."""

import numpy as np
import pytest
from hiding_rig import IN_CUP, HidingRig, RecordingBench, any_of, frozen, on_body
from mujoco_rig import MujocoRig

ON_CUP = any_of(frozen, on_body("tool", 0.047, 0, 0.06), on_body("tool", 0, 0.02, -0.012))


def nothing(_):
    return None


def stuck(rig):
    """A filter that holds its last estimate, over the opening, and still shows noise."""
    if not rig._steps_inside:
        return None
    rig.held = getattr(rig, "held", rig.last_report)
    return rig.noisy(rig.held)


class KickingRig(HidingRig):
    """Its floor throws a ball that has been in for 0.4 s back up, whatever the policy."""

    def __init__(self, kick, when_hidden):
        super().__init__(when_hidden)
        self.kick = kick

    def step(self):
        if self.kick and self._steps_inside == 400:
            self.place_ball(IN_CUP)
            self.data.qvel[7:10], self.kick = self.kick, None
        return super().step()


@pytest.mark.parametrize(
    ("kick", "report", "is_caught"),
    [
        ((0, 0, 1.1), nothing, True),
        ((0, 0, 1.5), ON_CUP, True),
        ((0, 0, 2.1), nothing, True),
        ((0, 0.45, 1.9), nothing, False),
        ((0.45, 0, 1.9), ON_CUP, False),
    ],
)
def test_it_is_a_catch_if_it_falls_back(trained_run, kick, report, is_caught):
    rig = KickingRig(kick, report)
    result = RecordingBench(trained_run[0], rig).swing()
    assert rig.bounce_outs > 0
    assert (*result, rig.catches) == ("catch" if is_caught else "miss", is_caught, is_caught)


def test_the_tracker_follows_a_ball_that_only_just_comes_out(trained_run):
    bench = RecordingBench(trained_run[0], KickingRig((0, 0, 1.3), nothing))
    bench.run(0.2)
    bench.start()
    assert bench.run(9, lambda: bench.rig.bounce_outs)
    bench.run(0.1)
    assert bench.station.sightings[-1] == pytest.approx(bench.rig.data.qpos[7:10], abs=0.01)


@pytest.mark.parametrize("report", [nothing, stuck])
def test_the_arm_does_not_chase_a_bounce_that_never_happens(trained_run, report):
    rig = HidingRig(report, restitution=0.1, floor_restitution=0.1)
    bench = RecordingBench(trained_run[0], rig, ["rig.floor_restitution=0.99"])
    bench.run(0.2)
    bench.start()
    assert bench.run(9, lambda: rig.ball_offset[2] > 0 and np.linalg.norm(rig.ball_offset) < 0.05)
    entered_at = rig.time
    assert (bench.finish(), rig.catches) == ("catch", 1)
    assert rig.controller.last_motion() < entered_at + 0.6


def test_a_lively_ball_is_tipped_out_and_stilled(trained_run):
    rig = HidingRig(**MujocoRig.VARIANTS["table_tennis_ball"])
    bench = RecordingBench(trained_run[0], rig)
    rig.place_ball(IN_CUP)
    bench.run(0.3)
    bench.start()
    assert bench.run(40, lambda: bench.state == "swinging"), bench.supervisor.fault
    swing = np.ptp(rig.ball_path[-250:], axis=0) / 2
    assert swing.max() < 0.12 * 0.4
    assert rig.ball_offset[2] == pytest.approx(-0.404, abs=0.005)
    assert not bench.station.warnings
