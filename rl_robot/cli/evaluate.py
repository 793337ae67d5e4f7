"""rl-robot evaluate."""

import argparse
import json

from rl_robot.core.config import assignments_for, load_settings


def evaluate(arguments: argparse.Namespace) -> int:
    from rl_robot.policies.compatibility import problem_for_policy
    from rl_robot.policies.policy_file import read_policy
    from rl_robot.runtime import evaluation

    stored = read_policy(arguments.policy)
    assignments = arguments.set + assignments_for(seed=arguments.seed)
    settings = load_settings(arguments.config, assignments, stored.settings)
    problem = problem_for_policy(stored, settings)
    score = evaluation.evaluate(stored.policy, problem, arguments.episodes, settings.seed)
    if arguments.json:
        print(json.dumps(score.figures(problem)))
    elif problem.rig is None:
        print(
            f"Mean return {score.mean_return:.3f} ± {score.return_error:.3f} "
 f"over {score.episodes} episodes."
        )
    else:
        print(
            f"Caught {score.catch_rate:.1%} of {score.episodes} episodes. "
            f"Mean return {score.mean_return:.3f}, {score.limit_violations} limit violations."
        )
    return 0
