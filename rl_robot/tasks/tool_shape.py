"""What is on the flange. Its origin is the centre of its face, and z is that face's normal."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rl_robot.core.vectors import Vector

TUBE_STAVES = 16


class Part(NamedTuple):
    """A convex solid, as in a URDF."""

    geometry: str
    sizes: dict[str, Any]  # m
    centre: Vector
    angles: Vector = (0.0, 0.0, 0.0)  # roll, pitch and yaw


class ToolShape(NamedTuple):
    """The limiter keeps clear a capsule of `radius`, from the face's centre up to `height` (m)."""

    parts: Sequence[Part]
    radius: float
    height: float = 0.0
    lining: str = "restitution"  # the ball's field that holds its restitution on the face


def disc(radius: float, thickness: float) -> Part:
    """Its top is the tool's face."""
    return Part("cylinder", {"radius": radius, "length": thickness}, (0.0, 0.0, -thickness / 2))


def tube(inner_radius: float, wall: float, height: float) -> list[Part]:
    """It stands on the face. PyBullet fills a hollow mesh, so this is a ring of boxes."""
    middle = inner_radius + wall / 2
    size = wall, 2 * (inner_radius + wall) * math.tan(math.pi / TUBE_STAVES), height
    angles = [2 * math.pi * stave / TUBE_STAVES for stave in range(TUBE_STAVES)]
    centres = [(middle * math.cos(yaw), middle * math.sin(yaw), height / 2) for yaw in angles]
    return [
        Part("box", {"size": size}, centre, (0.0, 0.0, yaw))
        for centre, yaw in zip(centres, angles, strict=True)
    ]
