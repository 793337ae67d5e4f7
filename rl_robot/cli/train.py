"""rl-robot train, methods and tasks."""

from pathlib import Path
from typing import Any

from rl_robot.api.arguments import Result
from rl_robot.api.training import list_methods, list_tasks, train
from rl_robot.cli.command import Commands, add_command
from rl_robot.runtime.run_folder import describe_ending, exit_status


def add_commands(commands: Commands) -> None:
    about = "learn the task in simulation"
    add = add_command(commands, "train", about, _train, _show_ending, status=exit_status)
    add("--method", metavar="NAME", help="default: guided")
    add("--env", metavar="GYMNASIUM_ID", help="in place of an arm task")
    add("--demos", metavar="PATH", help="a folder of demonstrations")
    add("--steps", metavar="N", help="cap on environment steps")
    add("--seed", metavar="N", help="default: 0")
    add("--out", type=Path, metavar="DIR", help="default: a new folder in runs/")
    add("--resume", type=Path, metavar="DIR", help="go on with an earlier run")

    about = "list the learning methods"
    add_command(commands, "methods", about, list_methods, _show_names, takes_settings=False)
    about = "list the arm tasks"
    add_command(commands, "tasks", about, list_tasks, _show_names, takes_settings=False)


def _train(**options: Any) -> Result:
    from rl_robot.cli.progress import progress_bar

    with progress_bar() as report:
        return train(report=report, **options)


def _show_ending(summary: Result) -> None:
    print(describe_ending(summary))


def _show_names(entries: list[Result]) -> None:
    print("\n".join(f"{each['name']:16} {each['summary']}" for each in entries))
