"""The limiter guards the command, so it must leave room for a soft arm to stray from that."""

from typing import Any

import numpy as np

from rl_robot.robots.settings import ControlSettings
from rl_robot.robots.workspace import TRAVEL, free_room
from rl_robot.tasks.rig import Rig

MOST_ROOM = 0.7  # the share of the room at home that a clearance may take; the rest is for moving


def room_for(stray: float, rig: Rig) -> tuple[dict[str, Any], list[str]]:
    """Changes by dotted key for a tool that strays so far (m), and any note for the user.

    The links keep the clearance from each other too, which bounds it. Boxes grow by what it lacks.
    """
    record, configured = rig.changed({"rig.keep_out": []}).record, rig.settings.control.clearance
    room = configured + free_room(record.arm, record.space, rig.home_pose, np.zeros(TRAVEL[1]))
    wanted = ControlSettings().clearance + stray
    clearance = max(configured, round(min(wanted, MOST_ROOM * room), 3))
    changes: dict[str, Any] = {"control.clearance": clearance}
    if (lack := round(wanted - clearance, 3)) <= 0:
        return changes, []
    changes["rig.keep_out"] = [
        {"low": np.subtract(box.low, lack).tolist(), "high": np.add(box.high, lack).tolist()}
        for box in rig.settings.rig.keep_out
    ]
    return changes, [
        f"The {rig.task.words.tool} strays {1000 * stray:.0f} mm from its command. "
        f"control.clearance lacks {1000 * lack:.0f} mm for that, since the arm could not move with "
        "more. Keep-out boxes were grown by as much: do likewise for new ones, and mind the table."
    ]
