"""Keep-out boxes add up over all sources of settings. Only `rig.remove_keep_out` takes one away."""

import warnings

from rl_robot.core.errors import InputError
from rl_robot.robots.settings import KeepOutBox, KeepOutSettings


class KeepOutBoxes:
    def __init__(self) -> None:
        self._boxes: list[KeepOutBox] = []
        self._emptied: dict[KeepOutBox, str] = {}  # by a source that gave an empty list

    def change(self, given: list[KeepOutSettings], source: str) -> None:
        """By one file, or by all assignments. Its own boxes outlast its removals."""
        label = f"{source}: " if source else ""
        for each in given:
            self._remove(each, label)
        if any("keep_out" in each.model_fields_set and not each.keep_out for each in given):
            self._emptied |= dict.fromkeys(self._boxes, label)
        for box in (box for each in given for box in each.keep_out):
            self._emptied.pop(box, None)
            if box not in self._boxes:
                self._boxes.append(box)

    def total(self) -> list[KeepOutBox]:
        """Whoever gives an empty list may think that it drops boxes, or that there are none."""
        for box in filter(self._emptied.__contains__, self._boxes):
            raise InputError(
                f"{self._emptied[box]}rig.keep_out: boxes add up, so an empty list does not take "
                f"away {box}. Leave the key out, or give rig.remove_keep_out: all."
            )
        return self._boxes

    def _remove(self, given: KeepOutSettings, label: str) -> None:
        removed = self._boxes if given.remove_keep_out == "all" else given.remove_keep_out
        # No error: a policy that was trained with this file lacks the box already.
        for box in removed if self._boxes else ():
            if box not in self._boxes:
                held = ", ".join(map(str, self._boxes))
                message = f"{label}rig.remove_keep_out: {box} is not among the boxes {held}."
                warnings.warn(message, stacklevel=1)
        self._boxes = [box for box in self._boxes if box not in removed]
