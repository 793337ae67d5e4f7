"""What is known of an arm's shape, and the limiter's capsules that follow from it.

A body is the links between two moving joints. Each lies wholly inside its own capsule, which moves
with it, so the capsules enclose the arm in every pose.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.section import Section
from rl_robot.robots.settings import ArmSettings

GUESSED_RADIUS = 0.08  # m, for simulating a body of unknown shape
THINNEST_RADIUS = 0.001  # m
DECIMALS = 4  # of a radius in metres


class ArmShape(Section):
    """A policy file holds this, so that it needs no meshes. Lists have one value a body."""

    shifts: list[float]
    """Of the capsules' ends along each joint's axis (m). These are one fewer."""
    radii: list[NonNegativeFloat]
    """The least that enclose all that could be read (m)."""
    links: list[str]
    """The link that needs that radius."""
    unread: list[str]
    """Empty, or which of the body's geometry could not be read, and why."""
    bare_radius: NonNegativeFloat | None = None
    """The base's without the links that are fixed beside the chain, if one of those is wider."""
    mount_fault: str = ""
    """Empty, or why the arm does not stand upright, or not as its chain says."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if {len(self.radii), len(self.links), len(self.unread)} != {len(self.shifts) + 1}:
            raise ValueError("its lists differ in length")
        return self

    def radii_at(self, shifts: list[float]) -> Array:
        """No point of a capsule's axis moves farther than its ends."""
        moved = np.abs(np.r_[0, np.subtract(shifts, self.shifts), 0])
        return np.asarray(self.radii + np.maximum(moved[:-1], moved[1:])).round(DECIMALS)

    def enclosing(self, other: "ArmShape") -> Self:
        """Widened where `other` needs more."""
        theirs = other.radii_at(self.shifts)
        links = np.where(theirs > self.radii, other.links, self.links).tolist()
        radii = np.maximum(theirs, self.radii).tolist()
        return self.model_copy(update={"radii": radii, "links": links})

    def is_enclosed_by(self, settings: ArmSettings) -> bool:
        needed = self.radii_at(settings.link_shift or self.shifts)
        return bool((needed <= (settings.link_radius or needed)).all())


class Capsules(NamedTuple):
    shifts: list[float]
    radii: Array
    doubt: str  # empty, or why a real arm must not move by them


def choose_capsules(settings: ArmSettings, shape: ArmShape) -> Capsules:
    """The given capsules if they enclose the arm, or the fitted ones if none are given."""
    shifts = settings.link_shift or shape.shifts
    needed, doubt = shape.radii_at(shifts), shape.mount_fault
    if not shape.is_enclosed_by(settings):
        raise InputError(_explain_excess(np.array(settings.link_radius), needed, shape))
    if settings.link_radius:
        radii = np.array(settings.link_radius)
    else:
        radii = np.maximum(
            needed, [GUESSED_RADIUS if why else THINNEST_RADIUS for why in shape.unread]
        )
        doubt = doubt or _explain_unread(shape)
    return Capsules(shifts, np.maximum(radii, settings.min_link_radius or 0.0), doubt)


def _explain_excess(given: Array, needed: Array, shape: ArmShape) -> str:
    excesses = ", ".join(
        f"{link} by {1000 * excess:.1f} mm"
        for link, excess in zip(shape.links, needed - given, strict=True)
        if excess > 0
    )
    return (
        f"rig.arm.link_radius: the arm sticks out of its capsules: {excesses}. "
        f"Give {np.maximum(given, needed).tolist()}, or null to have them fitted."
    )


def _explain_unread(shape: ArmShape) -> str:
    reasons = list(dict.fromkeys(filter(None, shape.unread)))
    if not reasons:
        return ""
    others = f" (and {len(reasons) - 1} more)" if reasons[1:] else ""
    return (
        f"rig.arm: the arm's shape is not known: {reasons[0]}{others}. Give rig.arm.urdf with "
        "collision geometry that can be found (source the workspace that holds its meshes), or "
        f"measure the arm and give the {len(shape.radii)} values of rig.arm.link_radius."
    )
