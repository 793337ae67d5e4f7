"""rl-robot evaluate."""

import argparse
import json
from dataclasses import asdict
from operator import attrgetter

from rl_robot.core.config import assignments_for, load_settings
from rl_robot.core.errors import InputError

# These give a policy's actions their meaning.
FIXED_KEYS = (
    "rig.arm.urdf",
    "rig.arm.base",
    "rig.arm.flange",
    "rig.arm.home",
    "rig.arm.max_velocity",
    "rig.arm.max_acceleration",
    "control.rate",
    "control.limit_margin",
)


def evaluate(arguments: argparse.Namespace) -> int:
    from rl_robot.policies.policy_file import load_policy
    from rl_robot.robots.rig import Rig
    from rl_robot.runtime import evaluation

    policy, rig = load_policy(arguments.policy)
    assignments = arguments.set + assignments_for(seed=arguments.seed)
    settings = load_settings(arguments.config, assignments, rig.task.model_dump())
    for key in FIXED_KEYS:
        if attrgetter(key)(settings) != attrgetter(key)(rig.task):
            raise InputError(f"{key}: the policy was made for another value. Train a new one.")
    rig = Rig(settings.task, rig.chain, rig.action_map)
    score = evaluation.evaluate(policy, rig, arguments.episodes, settings.seed)
    if arguments.json:
        print(json.dumps(asdict(score)))
    else:
        print(
            f"Caught {score.catch_rate:.1%} of {score.episodes} episodes. "
            f"Mean return {score.mean_return:.3f}, {score.limit_violations} limit violations."
        )
    return 0
