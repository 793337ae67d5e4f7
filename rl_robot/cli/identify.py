"""rl-robot identify."""

from pathlib import Path

from rl_robot.api.arguments import Result
from rl_robot.api.training import identify
from rl_robot.cli.command import Commands, add_command


def add_commands(commands: Commands) -> None:
    add = add_command(commands, "identify", "fit the rig to logged attempts", identify, _show)
    add("logs", type=Path, metavar="LOG_DIR", help="bags from policy_node")
    add("--out", type=Path, required=True, metavar="FILE", help="a new config")


def _show(result: Result) -> None:
    for line in result["skipped"]:
        print(f"Skipped {line}")
    print(f"{'':34}{'configured':>11}{'fitted':>11}{'±':>11}")
    for each in result["values"]:
        figures = (each[key] for key in ("configured", "value", "error"))
        cells = "".join(" " * 11 if figure is None else f"{figure:11.4f}" for figure in figures)
        remark = "" if each["is_determined"] else "not determined, so not written"
        print(f"{each['name']:34}{cells}  {each['unit']:6}{remark}".rstrip())
    for line in result["notes"]:
        print(line)
    text = "Fitted {attempts} attempts. See {plot}, then train with --config {config}."
    print(text.format_map(result))
