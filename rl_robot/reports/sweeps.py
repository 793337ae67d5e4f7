"""A policy's margin on each setting, found in PyBullet, on more cores where that pays."""

from contextlib import closing
from functools import cache, partial
from typing import Any

import numpy as np

from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message
from rl_robot.core.seeds import unseen_seeds
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.policies.interface import Policy
from rl_robot.policies.kinds import KINDS
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.reports.margins import Margin, Point, Side, find_margin, point_of
from rl_robot.reports.task_report import Sweep, task_report
from rl_robot.robots.settings import LOADS, SoftnessSettings
from rl_robot.runtime.dispatch import Work
from rl_robot.runtime.evaluator import outcome_of
from rl_robot.runtime.rpc import Handler
from rl_robot.runtime.settings import ScaleSettings
from rl_robot.runtime.workers import Workers
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.rig import Rig

SOFTNESS_KEY = "rig.arm.softness"
DAMPING_RATIO = 0.4  # that of franka_ros2's gains of 600 and 30, on a joint of 2.3 kg m²
STIFFEST = 1000  # rad/s, of a spring that the settings take


def sweeps_of(rig: Rig) -> list[Sweep]:
    own = rig.settings.rig.arm.softness
    if own.frequency:
        label, changes = "Servo softness (times the config's)", partial(_scaled_springs, own)
        softness = Sweep(SOFTNESS_KEY, label, 1, (1, 1), (0.5, 1.5), changes, is_known=False)
    else:
        label, changes = "Servo softness (mrad per rad/s²)", partial(_springs, rig)
        softness = Sweep(SOFTNESS_KEY, label, 1e3, (0, 0), (0.001,), changes, is_known=False)
    return [*task_report(rig.settings).sweeps(), softness]


def margins_of(policy: Policy, rig: Rig, episodes: int, seed: int) -> list[tuple[Sweep, Margin]]:
    """Each point gets the first episodes of `evaluate`, and at most so many."""
    sweeps, seeds = sweeps_of(rig), unseen_seeds(seed, episodes)
    arguments = {"description": tuple(RigProblem(rig).description()), "seeds": seeds}

    def request(part: range, _: bool) -> Message:
        return encode_state({"policy": policy}).plus(part=(part.start, part.stop))

    with closing(Workers(ScaleSettings(), _open, **arguments)) as workers:
        here = partial(_search, policy, rig, seeds)
        workers.begin(Work(len(sweeps), request, len(sweeps), do_here=here, most_here=1))
        found = [each for answer in workers.answers_in_order() for each in answer.header["margins"]]
    return [
        (sweep, Margin([Point(*each) for each in points], [Side(*each) for each in sides]))
        for sweep, (points, sides) in zip(sweeps, found, strict=True)
    ]


def _search(policy: Policy, rig: Rig, seeds: list[int], part: range) -> Message:
    sweeps = sweeps_of(rig)[part.start : part.stop]
    return Message({"margins": [_margin(policy, rig, seeds, sweep) for sweep in sweeps]}, {})


def _margin(policy: Policy, rig: Rig, seeds: list[int], sweep: Sweep) -> Margin:
    @cache
    def rig_at(value: float) -> Rig | None:
        try:
            return rig.changed(sweep.changes_at(value))
        except InputError:  # it is out of range, or leaves no room
            return None

    def test(value: float) -> Point:
        actual = rig_at(value)
        with closing(ArmEnv(actual if sweep.is_known else rig, actual=actual)) as environment:
            outcomes = (outcome_of(policy, environment, seed) for seed in seeds)
            return point_of(value, (bool(each.is_success) for each in outcomes))

    return find_margin(sweep, test, lambda value: rig_at(value) is not None)


def _open(description: Any, seeds: list[int]) -> Handler:
    """A worker's side. Its rig must check for room too, or its sweeps would end elsewhere."""
    described = RigProblem.described(Message(*description)).rig
    rig = Rig(described.settings, described.chain, described.action_map)
    return lambda request: _search(
        decode_state(request, KINDS)["policy"], rig, seeds, range(*request.header["part"])
    )


def _springs(rig: Rig, softness: float) -> dict[str, Any]:
    """Each joint is a mass on a PD servo, which trails by `softness` (s²) for each rad/s²."""
    if softness <= 0:
        return _scaled_springs(SoftnessSettings(), softness)
    moving, coupling = rig.action_map.driven[:3], rig.action_map.coupling[:, :3]
    compliance = np.zeros((len(coupling), LOADS))
    compliance[:, : len(moving)] = softness * coupling
    springs = {
        "moving_joints": np.resize(moving, 3).tolist(),
        "frequency": [softness**-0.5] * len(coupling),
        "damping": [DAMPING_RATIO] * len(coupling),
        "compliance": compliance.tolist(),
    }
    return {SOFTNESS_KEY: springs}


def _scaled_springs(springs: SoftnessSettings, factor: float) -> dict[str, Any]:
    """With stiffness over `factor`, at the same damping ratios. Zero is a stiff servo."""
    if factor < 0:
        raise InputError(f"{SOFTNESS_KEY}: no servo is stiffer than stiff.")
    if factor == 0:
        return {SOFTNESS_KEY: SoftnessSettings().model_dump()}
    frequency = [min(each / factor**0.5, STIFFEST) for each in springs.frequency]
    compliance = np.multiply(factor, springs.compliance).tolist()
    return {SOFTNESS_KEY: {"frequency": frequency, "compliance": compliance}}
