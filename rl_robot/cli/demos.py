"""rl-robot demos."""

from collections.abc import Sequence
from pathlib import Path

from rl_robot.api.arguments import Result
from rl_robot.api.demos import generate_demos, import_demos, list_demos
from rl_robot.cli.command import AddOption, Commands, add_command, printing, table_console
from rl_robot.recordings.table_options import UNITS
from rl_robot.tasks.registry import RELEASED_NAMES

ROWS_SHOWN = 40
OUT = {"type": Path, "required": True, "metavar": "DIR", "help": "a folder to add to"}


def add_commands(commands: Commands) -> None:
    demos = commands.add_parser("demos", help="import, list and generate demonstrations")
    verbs = demos.add_subparsers(required=True, metavar="COMMAND")

    add = add_command(verbs, "import", "from bags and tables", import_demos, _show_import)
    add("path", type=Path, metavar="PATH", help="a bag, a table or a folder")
    add("--out", **OUT)
    _add_table_options(add)

    about = "show and plot a folder"
    add = add_command(verbs, "list", about, list_demos, _show_table, takes_settings=False)
    add("folder", type=Path, metavar="DIR")
    add("--plot", type=Path, metavar="FILE", help=".png, .svg or .pdf")

    show = printing("Wrote {episodes} scripted demonstrations to {out}; {successes} succeed.")
    add = add_command(verbs, "generate", "script some with the optimiser", generate_demos, show)
    add("--out", **OUT)
    add("--episodes", type=int, metavar="N", help="default: 50")
    add("--failures", type=float, metavar="SHARE", help="of episodes that fail; default: 0")
    add("--seed", metavar="N", help="default: 0")


def _add_table_options(add: AddOption) -> None:
    add("--rate", type=float, metavar="HZ", help="of a table's rows, if they have no times")
    add("--time", metavar="COLUMN", help="a table's times")
    add("--joints", type=_columns, metavar="A,B,...", help="its columns from base to flange")
    add("--ball", type=_columns, metavar="X,Y,Z", help="its columns of the ball")
    add("--ball-table", type=Path, metavar="FILE", help="a second table, with the ball")
    for quantity, units in UNITS.items():
        add(f"--{quantity}-unit", choices=units, help="where a table leaves it unclear")


def _columns(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _show_import(result: Result) -> None:
    for line in result["skipped"]:
        print(f"Skipped {line}")
    _show_table(result["imported"])


def _show_table(summaries: Sequence[Result]) -> None:
    """A long table shows its first rows, and its totals count all."""
    from rich.table import Column, Table

    is_released = any(RELEASED_NAMES["success"] in each for each in summaries)
    word, plural = (RELEASED_NAMES[key] if is_released else key for key in ("success", "successes"))
    figures = (Column(name, justify="right") for name in ("#", "steps", "seconds", "return"))
    texts = (Column(name, overflow="fold") for name in ("source", "notes"))
    table = Table(*figures, word, "ball", *texts, box=None, pad_edge=False)
    for each in summaries[:ROWS_SHOWN]:
        table.add_row(
            Path(each["file"]).stem.rpartition("-")[2],
            str(each["steps"]),
            f"{each['seconds']:.2f}",
            f"{each['return']:.2f}" if each["ball"] else "-",
            *("yes" if each[key] else "no" for key in ("success", "ball")),
            _printable(each["source"]),
            "\n".join(map(_printable, each["notes"])),
        )
    console = table_console()
    if summaries:
        console.print(table)
    if len(summaries) > ROWS_SHOWN:
        console.print(f"... and {len(summaries) - ROWS_SHOWN} more, which --json lists.")
    totals = {key: sum(bool(each[key]) for each in summaries) for key in ("success", "ball")}
    console.print(
        f"Demonstrations: {len(summaries)}, of {sum(each['seconds'] for each in summaries):.1f} s. "
        f"{plural.title()}: {totals['success']}. With the ball: {totals['ball']}. "
        f"Beyond the limits: {sum(bool(each['limit_violations']) for each in summaries)}."
    )


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)
