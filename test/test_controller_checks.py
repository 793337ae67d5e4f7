"""Which controllers pass, and that the two imitations of one agree."""

import numpy as np
import pytest
import yaml
from conftest import PROJECT
from stand_in_controller import DEFAULTS, NAMES, STEP, Controller, set_up_well, tolerances

from rl_robot.config.loader import load_settings
from rl_robot.core.trees import leaves
from rl_robot.deploy import survey
from rl_robot.deploy.controller_checks import controller_problem
from rl_robot.deploy.trajectory_controller import TrajectoryController
from rl_robot.tasks.rig import Rig


def problem(rig, *controllers, settings=None):
    listeners = [survey.Controller("/arm", parameters, [], "") for parameters in controllers]
    return controller_problem(listeners, settings or load_settings(), rig)


@pytest.mark.parametrize("release", DEFAULTS)
def test_each_release_is_refused_with_its_defaults_only(rig, release):
    assert problem(rig, DEFAULTS[release])
    assert not problem(rig, set_up_well(release))


@pytest.mark.parametrize(
    ("release", "changes", "name"),
    [
        # Humble reports a key of its file that it ignores.
        ("humble", {"open_loop_control": False, "interpolate_from_desired_state": True}, "open_l"),
        ("jazzy", {"interpolation_method": "none"}, "interpolation_method"),
        ("jazzy", {"cmd_timeout": 0.5}, "cmd_timeout"),
        ("jazzy", {"speed_scaling_interface_name": "scaling"}, "driver.speed_scaling"),
        ("kilted", {"speed_scaling.state_interface": "scaling"}, "driver.speed_scaling"),
        ("kilted", {"speed_scaling.initial_scaling_factor": 0.5}, "initial_scaling_factor"),
        ("master", tolerances(0.2, 0.1, 0.3), "constraints.<joint>.goal"),
        ("master", tolerances(0.2, 0.015, 5.0), "goal_time"),
        ("master", {"constraints.panda_joint4.trajectory": 0.03}, "panda_joint4"),
        ("master", {"constraints.panda_joint4.goal": float("nan")}, "panda_joint4"),
    ],
)
def test_one_unsafe_parameter_is_named(rig, release, changes, name):
    assert name in problem(rig, set_up_well(release) | changes)


def test_two_controllers_on_one_topic_are_refused(rig):
    assert "both follow" in problem(rig, set_up_well("jazzy"), set_up_well("jazzy"))


@pytest.mark.parametrize("arm", ["panda", "fr3", "ur5e", "iiwa14"])
def test_the_shipped_file_is_for_the_configs_controller_and_passes(arm):
    settings = load_settings([PROJECT / "config" / f"{arm}.yaml"])
    sections = yaml.safe_load((PROJECT / "config" / "controllers" / f"{arm}.yaml").read_text())
    assert f"/**/{settings.driver.trajectory.split('/')[-2]}" in sections
    for section in sections.values():
        given = {".".join(key): value for key, value in leaves(section["ros__parameters"])}
        for defaults in DEFAULTS.values():
            assert not problem(Rig(settings.task_settings), defaults | given, settings=settings)


@pytest.mark.parametrize("seed", range(12))
def test_sim_nodes_controller_agrees_with_the_test_rigs(seed):
    """Through messages, stops and speed scaling, with safe and unsafe parameters."""
    random, arm = np.random.default_rng(seed), np.zeros(7)
    parameters = set_up_well("master") | {
        "allow_trajectory_replacement": seed % 2 == 1,
        "interpolate_from_desired_state": seed % 3 > 0,
    }
    ours, theirs = TrajectoryController(parameters, arm), Controller(arm)
    theirs.configure(parameters)
    for step in range(1, 1500):
        now, is_stopped = step * STEP, 600 < step < 1300
        ours.speed_scaling = theirs.scaling = 0.5 if 200 < step < 400 else 1.0
        command = ours.update(now, arm)
        np.testing.assert_allclose(command, theirs.sample(now, arm), atol=1e-9)
        if step in (50, 150, 300, 650):
            states = random.normal(0, 0.03, (4, 3, 7))
            states[-1, 1:], times = 0, [0.0, 0.06, 0.12, 0.2]
            start = now + random.choice([-0.0305, 0.0305])
            points = [(time, *state) for time, state in zip(times, states, strict=True)]
            ours.accept(NAMES, start, points, now, np.array([arm, 0 * arm]))
            theirs.follow(start, times, states, now)
        elif not is_stopped:
            arm = command + 0.001
    assert ours.is_holding
