"""Three-vectors as tuples, which kernels keep in registers."""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import helper

Vector = tuple[float, float, float]


@helper
def load(array: Array) -> Vector:
    return array[0], array[1], array[2]


@helper
def store(array: Array, vector: Vector) -> None:
    array[0], array[1], array[2] = vector


@helper
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@helper
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@helper
def along(start: Vector, direction: Vector, amount: float) -> Vector:
    """start + amount * direction."""
    return (
        start[0] + amount * direction[0],
        start[1] + amount * direction[1],
        start[2] + amount * direction[2],
    )


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def norm(a: Vector) -> float:
    return math.sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2])


@helper
def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
