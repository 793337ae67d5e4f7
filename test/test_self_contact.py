"""`limit_violations` counts the arm touching itself, whatever the limiter allowed."""

import numpy as np
import pytest
from conftest import make_rig

from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.environment import ArmEnv


def touches(rig, goal):
    """On the straight way from home, past the limiter."""
    world = BulletRig(rig, 0.004)
    for share in np.linspace(0, 1, 400):
        world.step(rig.home + share * (goal - rig.home))
    world.close()
    return world.arm_touches


@pytest.mark.parametrize(
    ("arm", "changes", "is_touching"),
    [
        ("panda", {5: 0.0, 6: 2.8}, True),  # the wrist meets the forearm
        ("panda", {5: 0.8, 6: 2.8}, False),
        ("iiwa14", {5: 2.09}, False),  # only the links' hulls overlap
        ("ur5e", {1: -2.9, 2: 3.0}, True),  # folded, and simulated as capsules
        ("ur5e", {2: 1.5}, False),
    ],
)
def test_a_path_into_the_arm_itself_is_counted(arm, changes, is_touching):
    rig = make_rig(f"rig.arm={arm}")
    goal = np.array([changes.get(joint, position) for joint, position in enumerate(rig.home)])
    assert (touches(rig, goal) > 0) == is_touching


def test_an_episode_reports_it():
    """With the maker's own range for joint 6."""
    rig = make_rig(
        "rig.arm.min_position=[-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973]",
        "rig.arm.home=[0, -0.7, 0, -1.95, 0, 2.8208, 2.8]",
        f"rig.arm.cup_opening={[float(np.cos(2.8)), float(-np.sin(2.8)), 0]}",
        "rig.string_length=0.15",
    )
    rig.record.space.pair_count = 0  # a limiter that is blind to it
    with ArmEnv(rig) as environment:
        environment.reset(seed=0)
        is_over, driven = False, rig.action_map.coupling[5]
        while not is_over:
            *_, truncated, info = environment.step(-0.1 * np.sign(driven))
            is_over = truncated or "limit_violations" in info
    assert info["waypoints"][:, 0, 5].min() < 0.55
    assert info["limit_violations"] > 0
