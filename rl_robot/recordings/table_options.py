"""What a user can tell about a table. The command line reads this, so it imports little."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

UNITS = {
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "angle": {"rad": 1.0, "deg": math.pi / 180},
    "length": {"m": 1.0, "cm": 0.01, "mm": 0.001},
}


@dataclass(frozen=True)
class TableOptions:
    """Each field is the command line's option of that name."""

    rate: float | None = None  # rows a second, for a table without times
    time: str | None = None  # a column
    joints: Sequence[str] = ()  # columns, from base to flange
    ball: Sequence[str] = ()  # columns of x, y and z
    ball_table: Path | None = None
    time_unit: str | None = None
    angle_unit: str | None = None
    length_unit: str | None = None
