"""What was stored with dead contacts keeps them, and nothing else gets them."""

import numpy as np
from conftest import PROJECT, make_rig

from rl_robot.config.loader import load_settings
from rl_robot.policies.policy_file import read_policy
from rl_robot.simulation.conditions import draw_conditions

RUN = PROJECT / "test" / "data" / "stored" / "0.1.0" / "run"


def physics(settings):
    rig = settings.rig
    return (
        rig.restitution,
        rig.floor_restitution,
        rig.friction,
        round(rig.drag, 4),
        rig.string_wraps,
    )


def test_a_stored_policy_and_its_run_keep_their_task():
    stored, dead = read_policy(RUN), (0, 0, 0.25, 0, False)
    assert physics(stored.rig.settings) == dead
    assert physics(load_settings(base=stored.settings)) == dead
    assert physics(load_settings([RUN / "config.yaml"])) == dead
    balls = draw_conditions(stored.rig, np.random.default_rng(0), 20)["ball"]
    assert not balls["restitution"].any()
    assert load_settings([RUN / "config.yaml"], ["rig.restitution=0.6"]).rig.restitution == 0.6


def test_new_settings_have_the_reference_task_however_they_are_given():
    reference = 0.55, 0.25, 0.35, 0.0148, True
    parts = "arm: fr3, string_length: 0.5, ball_mass: 0.024, ball_radius: 0.02, cup_wall: 0.003"
    whole_rig = f"rig={{{parts}, cup_radius: 0.04, cup_depth: 0.08}}"
    assert physics(load_settings([], [whole_rig])) == reference
    assert physics(load_settings(base=make_rig().settings.model_dump())) == reference
