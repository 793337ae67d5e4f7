"""Actions move and tilt the tool as a task asks, by finite differences of the kinematics."""

import numpy as np
import pytest
from conftest import make_rig

from rl_robot.robots.action_map import find_action_map
from rl_robot.robots.kinematics import pose_at

CHOICES = [(moves, "") for moves in ("x", "y", "z", "xy", "xz", "yz", "xyz")]
CHOICES += [("z", "xy"), ("xz", "y"), ("yz", "x"), ("xyz", "xy")]


def slopes(rig, coupling):
    """(3, actions) of the tool's position (m/rad), and of its turn about each axis."""
    ahead, behind = (
        [pose_at(rig.record.arm, rig.home + size * motion) for motion in coupling.T]
        for size in (1e-6, -1e-6)
    )
    pairs = list(zip(ahead, behind, strict=True))
    shifts = [first.tool - second.tool for first, second in pairs]
    turns = [np.cross(second.normal, first.normal) for first, second in pairs]
    return np.transpose(shifts) / 2e-6, np.transpose(turns) / 2e-6


def assert_spans_just(columns, axes, least):
    wanted = np.isin(list("xyz"), list(axes))
    np.testing.assert_allclose(columns[~wanted], 0, atol=1e-3)
    assert np.linalg.svd(columns[wanted], compute_uv=False).min() > least


@pytest.mark.parametrize("arm", ["panda", "fr3", "ur5e", "iiwa14"])
def test_each_action_moves_or_tilts_only_as_the_task_says(arm):
    rig = make_rig("task=paddle-juggle", f"rig.arm={arm}")
    for moves, tilts in CHOICES:
        found = find_action_map(rig.record.arm, rig.home, rig.limits.acceleration, moves, tilts)
        count, (shifts, turns) = len(moves), slopes(rig, found.coupling)
        assert len(set(found.driven)) == found.coupling.shape[1] == count + len(tilts)
        np.testing.assert_allclose(found.coupling[found.driven].diagonal(), 1, atol=1e-5)
        assert_spans_just(shifts[:, :count], moves, least=0.1)
        np.testing.assert_allclose(turns[:, :count], 0, atol=1e-3)
        if tilts:
            assert_spans_just(turns[:, count:], tilts, least=0.3)
            levers = np.linalg.norm(shifts[:, count:], axis=0)
            assert (levers < 0.3 * np.linalg.norm(turns[:, count:], axis=0)).all()  # the wrist's
