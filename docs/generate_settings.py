"""Write docs/settings.md's table from the schema: python docs/generate_settings.py."""

import json
from pathlib import Path

from rl_robot.config.loader import SECTIONS, setting_fields
from rl_robot.config.settings import Settings

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- generate_settings.py writes everything below. -->\n"


def page() -> str:
    lines = ["", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in setting_fields(Settings):
        if tuple(key.split(".")) not in SECTIONS:
            has_default = not field.is_required() and field.default is not None
            default = f"`{json.dumps(field.default)}`" if has_default else ""
            lines.append(f"| `{key}` | {default} | {field.description} |")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
