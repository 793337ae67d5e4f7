"""rl-robot evaluate."""

import argparse
import json

from rl_robot import api

RETURN_TEXT = "Mean return {mean_return:.3f} ± {return_error:.3f} over {episodes} episodes."
CATCH_TEXT = (
    "Caught {catch_rate:.1%} of {episodes} episodes. "
    "Mean return {mean_return:.3f}, {limit_violations} limit violations."
)


def evaluate(arguments: argparse.Namespace) -> int:
    score = api.evaluate(
        arguments.policy,
        arguments.set,
        config=arguments.config,
        episodes=arguments.episodes,
        seed=arguments.seed,
    )
    text = CATCH_TEXT if "catch_rate" in score else RETURN_TEXT
    print(json.dumps(score) if arguments.json else text.format_map(score))
    return 0
