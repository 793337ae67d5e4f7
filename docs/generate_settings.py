"""Write docs/settings.md's tables from the schema: python docs/generate_settings.py."""

import json
from pathlib import Path
from typing import Any

from rl_robot.config.loader import SECTIONS
from rl_robot.config.settings import Settings, keys_of, setting_fields
from rl_robot.tasks.registry import TASKS

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- generate_settings.py writes everything below. -->\n"


def table(fields: dict[str, Any]) -> list[str]:
    lines = ["", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in fields.items():
        if tuple(key.split(".")) not in SECTIONS:
            has_default = not field.is_required() and field.default is not None
            default = f"`{json.dumps(field.default)}`" if has_default else ""
            lines.append(f"| `{key}` | {default} | {field.description} |")
    return lines


def page() -> str:
    common = dict(setting_fields(Settings))
    lines = table(common)
    for task in TASKS:
        own = {
            key: field
            for key, field in keys_of(task).items()
            if key not in common or field.default != common[key].default
        }
        lines += ["", f"### {task}", "", "Its own keys, and its own defaults.", *table(own)]
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
