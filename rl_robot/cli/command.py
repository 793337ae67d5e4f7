"""What the commands share. An option has the name of its function's parameter."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

Commands = Any  # argparse's subparsers
AddOption = Callable[..., object]
PIPE_WIDTH = 200  # characters, so that a table's rows stay on one line
POLICY = {"type": Path, "metavar": "POLICY", "help": "a run folder or a policy file"}


def add_command(
    commands: Commands,
    name: str,
    about: str,
    call: Callable[..., Any],
    show: Callable[[Any], object],
    *,
    status: Callable[[Any], int] = lambda _: 0,
    takes_settings: bool = True,
) -> AddOption:
    """`call` gets the options that were given. Without `--json`, `show` prints its result."""

    def run(arguments: argparse.Namespace) -> int:
        options = {key: value for key, value in vars(arguments).items() if key != "command"}
        is_json = options.pop("json", False)
        result = call(**options)
        if is_json:
            print(json.dumps(result))
        else:
            show(result)
        return status(result)

    parser = commands.add_parser(name, help=about, argument_default=argparse.SUPPRESS)
    parser.set_defaults(command=run)
    add: AddOption = parser.add_argument
    add("--json", action="store_true", help="print one JSON value and nothing else")
    if takes_settings:
        add("--task", metavar="NAME", help="an arm task; see `rl-robot tasks`")
        add("--config", action="append", type=Path, metavar="FILE", help="YAML; repeatable")
        about = "wins over files; repeatable"
        add("--set", action="append", dest="settings", metavar="KEY=VALUE", help=about)
    return add


def printing(template: str) -> Callable[[dict[str, Any]], None]:
    """A `show` that fills a result into a text."""
    return lambda result: print(template.format_map(result))


def table_console() -> "Console":
    """It takes no user's text for markup."""
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else PIPE_WIDTH
    return console
