"""rl-robot identify."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from rl_robot.core.config import load_settings
from rl_robot.core.errors import InputError
from rl_robot.core.files import check_new_file, write_atomically


def identify(arguments: argparse.Namespace) -> int:
    config, plot = arguments.out, arguments.out.with_suffix(".png")
    if config == plot:
        raise InputError(f"--out {config}: name a YAML file. The plot goes beside it.")
    for path in (config, plot):
        check_new_file(path, "--out")
    load_settings(arguments.config, arguments.set)  # or each bag would be blamed for their errors

    from rl_robot.adaptation import identification
    from rl_robot.adaptation.fit_file import config_text
    from rl_robot.adaptation.fit_plot import plot_fit
    from rl_robot.adaptation.logs import read_logs
    from rl_robot.recordings.sources import rig_of

    logs = read_logs(arguments.logs, arguments.config, arguments.set)
    rig = rig_of(logs.settings)
    found = identification.identify(logs.swings, logs.settings, rig)
    picture = plot_fit(found, rig, rig_of(found.settings))
    write_atomically(config, config_text(found).encode())
    write_atomically(plot, picture)
    skipped = logs.skipped + found.skipped
    values = [each.as_json() for each in found.estimates]
    if arguments.json:
        result = {"config": str(config), "plot": str(plot), "swings": len(found.swings)}
        print(json.dumps(result | {"values": values, "skipped": skipped}))
    else:
        print("".join(f"Skipped {line}\n" for line in skipped) + _table(values))
        print(f"Fitted {len(found.swings)} swings. See {plot}, then train with --config {config}.")
    return 0


def _table(values: Sequence[dict[str, Any]]) -> str:
    lines = [f"{'':34}{'configured':>11}{'fitted':>11}{'±':>11}"]
    for each in values:
        figures = (each[key] for key in ("configured", "value", "error"))
        cells = "".join(" " * 11 if figure is None else f"{figure:11.4f}" for figure in figures)
        remark = "" if each["is_determined"] else "not determined"
        lines.append(f"{each['name']:34}{cells}  {each['unit']:6}{remark}".rstrip())
    return "\n".join(lines)
