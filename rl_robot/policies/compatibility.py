"""Whether a policy fits the rig that a config describes."""

from dataclasses import asdict

import numpy as np

from rl_robot.config.loader import changed
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.policies.policy_file import StoredPolicy
from rl_robot.problems.factory import make_problem
from rl_robot.problems.problem import Problem
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.robots.arm_reader import current_arm
from rl_robot.robots.same_arm import has_same_motion
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings

ACTION_KEYS = ("home", "max_acceleration", "max_jerk")


class MismatchError(InputError):
    """The rig is possible, but the policy was made for another."""


def problem_for_policy(stored: StoredPolicy, settings: Settings) -> Problem:
    """The task of `settings`, if the policy can act in it."""
    if stored.problem.rig and not settings.env:
        return RigProblem(rig_for_policy(stored.rig, settings.task_settings))
    problem, policy = make_problem(settings), stored.policy
    is_same_kind = problem.action_count == stored.problem.action_count and not problem.rig
    if not (is_same_kind and problem.fits(policy.observation_size, policy.action_size)):
        raise MismatchError("env: the policy was made for other observations or actions.")
    return problem


def configured_rig(trained: Rig, task: TaskSettings) -> Rig:
    """The rig of `task`, which needs no URDF unless it names another than the policy's."""
    is_same_chain = trained.settings.rig.arm.chain_keys == task.rig.arm.chain_keys
    return Rig(task, current_arm(trained.chain, task.rig.arm) if is_same_chain else None)


def rig_for_policy(trained: Rig, task: TaskSettings) -> Rig:
    """The rig of `task`, with the limits and rate that give the policy's actions their meaning."""
    actual = configured_rig(trained, task)
    if not _is_same_arm(trained, actual):
        names = trained.settings.rig.arm.name, actual.settings.rig.arm.name
        raise MismatchError(
            "rig.arm: the policy was made for another arm or home pose ({} against {}). "
            "Train one with this config.".format(*names)
        )
    ours, theirs = asdict(trained.limits), asdict(actual.limits)
    for name in ("lower", "upper", "velocity", "acceleration", "jerk", "end_deceleration"):
        excess = (
            theirs[name] > ours[name] + 1e-6
            if name == "lower"
            else theirs[name] < ours[name] - 1e-6
        )
        if excess.any():
            joint = actual.chain.joints[excess.argmax()].name
            raise MismatchError(
                f"rig.arm: the policy was made for wider limits ({name} of {joint}). "
                "Train one with this config."
            )
    for key in ("rate", "limit_margin"):
        if getattr(trained.settings.control, key) != getattr(actual.settings.control, key):
            raise MismatchError(
                f"control.{key}: the policy was made for another value. Train again."
            )
    arm = {key: getattr(trained.settings.rig.arm, key) for key in ACTION_KEYS}
    arm["max_velocity"] = trained.limits.velocity.tolist()
    return Rig(changed(actual.settings, {"rig.arm": arm}), actual.chain, trained.action_map)


def _is_same_arm(trained: Rig, actual: Rig) -> bool:
    if trained.home.shape != actual.home.shape or np.abs(trained.home - actual.home).max() > 1e-6:
        return False
    return has_same_motion(trained.chain, actual.chain, trained.settings.rig.arm.home)
