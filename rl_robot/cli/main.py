"""Arguments and dispatch. Each command imports what it needs, so help and errors come at once."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from rl_robot import __version__, api
from rl_robot.cli.demos import add_demos_commands
from rl_robot.cli.doctor import add_doctor_command
from rl_robot.cli.evaluate import evaluate
from rl_robot.cli.export import export
from rl_robot.cli.identify import identify
from rl_robot.cli.train import train
from rl_robot.cli.viewing import add_viewing_commands
from rl_robot.core.errors import run_program


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    return run_program(
        lambda: arguments.command(arguments),
        lambda text: print(f"rl-robot: {text}", file=sys.stderr),
    )


def list_methods(arguments: argparse.Namespace) -> int:
    methods = api.list_methods()
    lines = (f"{method['name']:17}{method['summary']}" for method in methods)
    print(json.dumps(methods) if arguments.json else "\n".join(lines))
    return 0


def _parser() -> argparse.ArgumentParser:
    output = argparse.ArgumentParser(add_help=False)
    output.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
    task = argparse.ArgumentParser(add_help=False, parents=[output])
    task.add_argument(
        "--config", action="append", default=[], type=Path, metavar="FILE", help="YAML; repeatable"
    )
    task.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="wins over files; repeatable",
    )

    parser = argparse.ArgumentParser("rl-robot", description="Teach a robot arm ball-in-cup.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("train", parents=[task], help="learn the task in simulation")
    command.add_argument("--method", metavar="NAME", help="default: guided")
    command.add_argument("--env", metavar="GYMNASIUM_ID", help="default: ball-in-cup")
    command.add_argument("--demos", metavar="PATH", help="a folder of demonstrations")
    command.add_argument("--steps", metavar="N", help="cap on environment steps")
    command.add_argument("--seed", metavar="N", help="default: 0")
    command.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder in runs/")
    command.add_argument("--resume", type=Path, metavar="DIR", help="go on with an earlier run")
    command.set_defaults(command=train)

    command = commands.add_parser("evaluate", parents=[task], help="score a policy in PyBullet")
    command.add_argument(
        "policy", type=Path, metavar="POLICY", help="a run folder or a policy file"
    )
    command.add_argument(
        "--episodes", type=_episodes, default=100, metavar="N", help="default: 100"
    )
    command.add_argument("--seed", metavar="N", help="default: 0")
    command.set_defaults(command=evaluate)

    command = commands.add_parser("export", parents=[output], help="write a policy as ONNX")
    command.add_argument(
        "policy", type=Path, metavar="POLICY", help="a run folder or a policy file"
    )
    command.add_argument("--onnx", type=Path, required=True, metavar="FILE", help="a new file")
    command.set_defaults(command=export)

    add_viewing_commands(commands, output, task)
    add_demos_commands(commands, output, task)
    add_doctor_command(commands, output, task)

    command = commands.add_parser("identify", parents=[task], help="fit the rig to logged attempts")
    command.add_argument("logs", type=Path, metavar="LOG_DIR", help="bags from policy_node")
    command.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new config")
    command.set_defaults(command=identify)

    command = commands.add_parser("methods", parents=[output], help="list the learning methods")
    command.set_defaults(command=list_methods)
    return parser


def _episodes(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= api.MAX_EPISODES):
        raise argparse.ArgumentTypeError(f"give a whole number from 1 to {api.MAX_EPISODES}")
    return int(text)
