"""The MuJoCo cup judges the product, so it is itself held to closed forms."""

import numpy as np
import pytest
from mujoco_rig import MujocoRig

VARIANTS = MujocoRig.VARIANTS


def throw(rig, offset, velocity, seconds):
    """The ball's offsets and velocities, at each step."""
    rig.place_ball(np.array(offset))
    rig.data.qvel[7:10], path = velocity, []
    for _ in range(round(1000 * seconds)):
        rig.step()
        path.append([rig.data.qpos[7:10] - rig.data.body("tool").xpos, rig.data.qvel[7:10].copy()])
    return np.swapaxes(path, 0, 1)


@pytest.mark.parametrize("speed", [0.4, 2.0])
@pytest.mark.parametrize("variant", VARIANTS)
def test_floor_rim_and_wall_give_back_their_share_of_the_speed(variant, speed):
    radius = VARIANTS[variant].get("radius", 0.035)
    for offset, axis, key in [
        ((0, 0, 0.03), 2, "floor_restitution"),
        ((radius + 0.002, 0, 0.1), 2, "restitution"),
        ((radius - 0.021, 0, 0.05), 0, "restitution"),
        ((radius + 0.034, 0, 0.05), 0, "restitution"),
    ]:
        rig = MujocoRig(**VARIANTS[variant])
        speeds = throw(rig, offset, -speed * np.eye(3)[axis], 0.08)[1][:, axis]
        turn = np.argmax(speeds > 0)
        rebound = speeds[turn : turn + 3].max() / -speeds[:turn].min()
        assert rebound == pytest.approx(getattr(rig, key), abs=0.03), offset


@pytest.mark.parametrize(("sideways", "kept"), [(0.2, 0.2 * 5 / 7), (1.5, 1.5 - 0.35 * 1.6 * 0.5)])
def test_a_slanting_ball_rolls_or_slides_by_coulombs_law(sideways, kept):
    rig = MujocoRig(radius=0.1, floor_restitution=0.6)
    velocity = throw(rig, (0, 0, 0.0221), (0, sideways, -0.46), 0.008)[1][-1]
    assert velocity[1] == pytest.approx(kept, rel=0.02)
    assert velocity[2] == pytest.approx(0.6 * 0.5 - 0.03, abs=0.02)


def test_a_falling_ball_tends_to_its_terminal_speed():
    rig = MujocoRig(length=9, **VARIANTS["table_tennis_ball"])
    terminal = np.sqrt(2 * 0.0027 * 9.81 / (1.204 * 0.47 * np.pi * 0.02**2))
    speed = -throw(rig, (0.3, 0, 0), 0, 1)[1][-1, 2]
    assert speed == pytest.approx(terminal * np.tanh(9.81 / terminal), rel=0.002)


def test_the_string_wraps_round_the_cup_and_stretches():
    rig = MujocoRig()
    hanging = throw(rig, (0, 0, -0.404), 0, 0.2)[0][-1]
    assert -hanging[2] == pytest.approx(0.404 + 0.024 * 9.81 / 2000, abs=2e-5)
    highest = throw(rig, (0, 0, 0.3), (0, 0, 1.5), 0.1)[0][:, 2].max()
    assert highest == pytest.approx(0.07 + np.sqrt((0.4 - 0.039 - 0.074) ** 2 - 0.039**2), abs=3e-3)
    x, y, z = throw(rig, (0.3, 0, 0.2), (0, 3.5, 1), 0.1)[0][-20:].T
    from_edge = np.hypot(np.hypot(x, y) - 0.039, z + 0.004).max()
    assert from_edge == pytest.approx(0.4 - 0.039, abs=2e-3)


@pytest.mark.parametrize(("sideways", "catches"), [(0, 1), (0.06, 0)])
def test_a_ball_that_bounces_out_is_caught_only_if_it_falls_back(sideways, catches):
    rig = MujocoRig(**VARIANTS["table_tennis_ball"])
    throw(rig, (0, 0, 0.15 + 2 * sideways), (0, sideways, 0), 2)
    assert rig.bounce_outs >= 1
    assert rig.catches == catches
