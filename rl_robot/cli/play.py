"""rl-robot play."""

import argparse
import json
from pathlib import Path
from typing import Any

from rl_robot.cli.evaluate import CATCH_TEXT, RETURN_TEXT
from rl_robot.reports import api


def add_play_command(commands: Any, task: argparse.ArgumentParser) -> None:
    command = commands.add_parser("play", parents=[task], help="watch a policy, or film it")
    add = command.add_argument
    add("policy", type=Path, metavar="POLICY", help="a run folder or a policy file")
    add("--video", type=Path, metavar="FILE", help="a new .gif or .mp4, in place of the window")
    add("--episodes", type=int, default=1, metavar="N", help="default: 1")
    add("--seed", metavar="N", help="default: 0")
    command.set_defaults(command=play)


def play(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("config", "video", "episodes", "seed")}
    result = api.play(arguments.policy, arguments.set, **options)
    text = CATCH_TEXT if "catch_rate" in result else RETURN_TEXT
    text += " Wrote {video}." * ("video" in result)
    print(json.dumps(result) if arguments.json else text.format_map(result))
    return 0
