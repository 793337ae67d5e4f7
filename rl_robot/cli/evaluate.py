"""rl-robot evaluate."""

import argparse
import json
from dataclasses import asdict

from rl_robot.core.config import assignments_for, load_settings


def evaluate(arguments: argparse.Namespace) -> int:
    from rl_robot.policies.compatibility import rig_for_policy
    from rl_robot.policies.policy_file import load_policy
    from rl_robot.runtime import evaluation

    policy, rig = load_policy(arguments.policy)
    assignments = arguments.set + assignments_for(seed=arguments.seed)
    settings = load_settings(arguments.config, assignments, rig.task.model_dump())
    rig = rig_for_policy(rig, settings.task)
    score = evaluation.evaluate(policy, rig, arguments.episodes, settings.seed)
    if arguments.json:
        print(json.dumps(asdict(score)))
    else:
        print(
            f"Caught {score.catch_rate:.1%} of {score.episodes} episodes. "
            f"Mean return {score.mean_return:.3f}, {score.limit_violations} limit violations."
        )
    return 0
