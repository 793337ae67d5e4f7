"""An identified rig as a config file that stands alone."""

from typing import Any

import yaml

from rl_robot.adaptation.identification import Identification
from rl_robot.config.settings import Settings
from rl_robot.core.trees import leaves, put
from rl_robot.robots.settings import READY_ARMS

RIG_SECTIONS = {"task", "rig", "control", "sensing", "episode", "driver", "ball_sensor", "guards"}


def config_text(found: Identification) -> str:
    """What was fitted, and what else differs from the defaults, such as keep-out boxes."""
    task, arm = found.settings.task, found.settings.rig.arm.name
    usual = Settings.model_validate(
        {"task": task, "rig": {"arm": arm} if arm in READY_ARMS else {}}
    )
    defaults = dict(leaves(usual.model_dump(mode="json", exclude={"task"})))
    if arm != "panda":
        kept = arm in READY_ARMS
        defaults = {key: value for key, value in defaults.items() if kept or key[1:2] != ("arm",)}
        defaults.pop(("rig", "arm", "name"), None)
    fitted, tree = tuple(found.changes), dict[str, Any]()
    for key, value in leaves(found.settings.model_dump(mode="json", include=RIG_SECTIONS)):
        if value != defaults.get(key) or ".".join(key).startswith(fitted):
            put(tree, key, value)
    open_values = ", ".join(each.name for each in found.estimates if not each.is_determined)
    remarks = [
        f"Fitted to {len(found.attempts)} {found.configured.task.words.attempt}s.",
        f"Not determined, and so left as configured: {open_values or 'none'}.",
        *(f"Skipped {line}" for line in found.skipped),
        *found.notes,
    ]
    comment = "".join(f"# {' '.join(remark.split())}\n" for remark in remarks)
    return comment + yaml.safe_dump(tree, sort_keys=False, default_flow_style=None, width=100)
