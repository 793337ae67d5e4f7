"""One HTML file that needs no other, no network and no script."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from rl_robot.core.files import check_new_file, write_atomically
from rl_robot.reports.charts import Picture

SIGNATURE = b"<!DOCTYPE html>\n<!-- Written by rl-robot, which may replace it. -->\n"


def check_replaceable(path: Path) -> None:
    """Only a page of ours is replaced."""
    check_new_file(path, "--out", SIGNATURE)


def write_page(path: Path, template: str, **values: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rl_robot.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["address"] = _data_address
    text = templates.get_template(template).render(values)
    write_atomically(path, SIGNATURE + text.encode(errors="replace"))  # a path may be any bytes


def _data_address(picture: Picture) -> str:
    return f"data:{picture.media_type};base64,{base64.b64encode(picture.content).decode()}"
