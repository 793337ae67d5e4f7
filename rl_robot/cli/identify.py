"""rl-robot identify."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from rl_robot import api


def identify(arguments: argparse.Namespace) -> int:
    result = api.identify(arguments.logs, arguments.out, arguments.set, config=arguments.config)
    if arguments.json:
        print(json.dumps(result))
    else:
        print("".join(f"Skipped {line}\n" for line in result["skipped"]) + _table(result["values"]))
        text = "Fitted {swings} swings. See {plot}, then train with --config {config}."
        print(text.format_map(result))
    return 0


def _table(values: Sequence[dict[str, Any]]) -> str:
    lines = [f"{'':34}{'configured':>11}{'fitted':>11}{'±':>11}"]
    for each in values:
        figures = (each[key] for key in ("configured", "value", "error"))
        cells = "".join(" " * 11 if figure is None else f"{figure:11.4f}" for figure in figures)
        remark = "" if each["is_determined"] else "not determined"
        lines.append(f"{each['name']:34}{cells}  {each['unit']:6}{remark}".rstrip())
    return "\n".join(lines)
