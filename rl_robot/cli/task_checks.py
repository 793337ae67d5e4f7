"""The doctor's verdicts on an arm task."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import boxed
from rl_robot.deploy.finding import Finding
from rl_robot.planning.model import roll_out
from rl_robot.policies.interface import Act, Policy
from rl_robot.runtime.actor import Actor
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.checks import check_declarations, check_kernels
from rl_robot.tasks.layouts import OBSERVATION_BOUND
from rl_robot.tasks.rig import Rig

EPISODES = 9
COMPARED_TIME = 1.5  # s from the release; later, bounces have blown up any small difference
PHYSICS_STEP = 0.005  # s by which the two may differ on the moment of the release
LARGEST_GAP = 0.03  # m
SWAY, SWAY_RATE = 0.1, 6.0  # share of the acceleration limit, and rad/s


def check_task(rig: Rig, policy: Policy | None) -> Iterator[Finding]:
    """The same episodes run in PyBullet and on the model. Without a policy, the arm sways."""

    def sway() -> Act:
        times = itertools.count(0, rig.period)
        return lambda _: np.full(rig.action_size, SWAY * np.cos(SWAY_RATE * next(times)))

    check_declarations(type(rig.task), rig.settings)
    check_kernels(type(rig.task), rig.record, rig.home_tool)
    sizes = f"{rig.action_size} actions and {rig.observation_size} observations"
    yield Finding("task", "ok", f"{rig.settings.task} compiles, with {sizes}.")
    start = policy.start if policy else sway
    gaps, successes, largest = [], [], []
    with ArmEnv(rig) as environment:
        for seed in range(EPISODES):
            real, behaviour = Actor(environment).play(start(), seed), partial(_act_alone, start())
            model = roll_out(rig, boxed(environment.conditions), behaviour, is_whole=True)
            steps = np.flatnonzero(model.is_acting[: len(real.actions), 0])
            steps = steps[: round(COMPARED_TIME / rig.period)]
            one, other = real.observations[steps], model.observations[steps, 0]
            slack = PHYSICS_STEP * np.linalg.norm(one[:, rig.entries["ball_velocity"]], axis=1)
            distances = np.linalg.norm((one - other)[:, rig.entries["ball_offset"]], axis=1)
            gaps.append((distances - slack).max(initial=0 if len(steps) else np.inf))
            successes.append((model.is_success[0], real.is_success))
            seen = np.abs(np.r_[real.observations, model.observations[:, 0]]).max(axis=0)
            largest.append([*seen, 0 * real.rewards.sum()])

    is_sound = np.max(largest, axis=0) < OBSERVATION_BOUND
    places = rig.entries | {"the reward": slice(-1, None)}
    if unsound := [name for name, place in places.items() if not is_sound[place].all()]:
        message = f"Not finite, or beyond {OBSERVATION_BOUND:g}: {', '.join(unsound)}."
        yield Finding("values", "error", message, "Guard each division and root, or scale it down.")
        return
    yield Finding("values", "ok", "Observations and rewards stay finite.")
    gap, (on_model, in_pybullet) = np.median(gaps), np.sum(successes, axis=0)
    message = (
        f"Of {EPISODES} episodes, {on_model} succeed on the model and {in_pybullet} in PyBullet. "
        f"In the median one, the ball's paths are up to {1e3 * gap:.0f} mm apart."
    )
    if np.isinf(gap):
        fix = "Let `draw` start it moving or falling, clear of tool and arm."
        yield Finding("model", "error", "The ball is never free, so the policy never acts.", fix)
    elif gap > LARGEST_GAP or abs(on_model - in_pybullet) > EPISODES / 3:
        fix = "Make `advance` do what the shapes of `tool` and the force of `pull` do in PyBullet."
        yield Finding("model", "warning", message, fix)
    else:
        yield Finding("model", "ok", message)


def _act_alone(act: Act, step: int, group: slice, observations: Array) -> Array:
    return act(observations[0])
