"""A text table as named columns of numbers, which may have holes."""

import csv
import itertools
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE
from rl_robot.recordings.headings import UNIT_OF

SIZE_LIMIT = 512 * MEBIBYTE
MAX_COLUMNS = 2000
HEAD_LINES = 50  # in which the header must be
ECHO_STAMPS = 0, 4  # where the stamp begins, without and with --include-message-info
HOLES = {"", "na", "n/a", "#n/a", "null", "none"}
INDEXED_POSITION = re.compile(r"(.*)position(\[\d+\]|[./]\d+)")

Row = tuple[int, list[str]]  # its line's number, and its cells
NamedRow = tuple[int, Iterable[tuple[str, str]]]


@dataclass
class Column:
    rows: "array[int]" = field(default_factory=lambda: array("i"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    first_text: tuple[int, str] | None = None  # the first cell that is no number, with its line
    marks: set[str] = field(default_factory=set)  # decimal points and commas

    def add(self, row: int, line: int, cell: str) -> None:
        try:
            self.values.append(_number(cell))
        except ValueError:
            if not self.first_text and cell.lower() not in HOLES:
                self.first_text = line, cell
            return
        self.rows.append(row)
        self.marks.add("," if "," in cell else "." if "." in cell else "")


class Table:
    def __init__(self, rows: Iterable[NamedRow]) -> None:
        columns, self._rows = defaultdict[str, Column](Column), 0
        for line, cells in rows:
            for name, cell in cells:
                if cell:
                    columns[name].add(self._rows, line, cell)
            self._rows += 1
            if len(columns) > MAX_COLUMNS:
                raise InputError(f"over the limit of {MAX_COLUMNS} columns. Export fewer.")
        self._columns, self.names = dict(columns), list(columns)

    def numbers(self, name: str) -> Array:
        """A value for each row; NaN where there is none."""
        column = self._columns[name]
        if column.first_text:
            line, text = column.first_text
            raise InputError(f"line {line}, column {name}: write a number, not {text[:40]!r}.")
        if column.marks >= {",", "."}:
            raise InputError(f"column {name}: it mixes commas and points. Use one decimal mark.")
        numbers = np.full(self._rows, math.nan)
        numbers[np.asarray(column.rows)] = column.values
        return numbers

    def row_numbers(self) -> Array:
        return np.arange(self._rows)

    def text(self, name: str) -> str | None:
        first = self._columns.get(name, Column()).first_text
        return first[1] if first else None


def read_columns(path: Path) -> Table:
    """Of a table with a header, or of what `ros2 topic echo --csv` prints."""
    try:
        if path.stat().st_size > SIZE_LIMIT:
            raise InputError(f"over the limit of {SIZE_LIMIT // MEBIBYTE} MiB. Import the bag.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            head = list(itertools.islice(file, HEAD_LINES))
            # A comma may be a decimal mark, so it parts cells only where nothing else does.
            marks = (mark for mark in "\t;" if sum(mark in line for line in head) > len(head) / 3)
            reader = csv.reader(itertools.chain(head, file), delimiter=next(marks, ","))
            rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
            return Table(_name_cells(row for row in rows if any(row[1])))
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError("neither a bag nor a text table. Save it as CSV in UTF-8.") from error


def _name_cells(rows: Iterator[Row]) -> Iterator[NamedRow]:
    """The header is the widest row before the first numbers; others are titles or units."""
    header: list[str] = []
    for row in itertools.islice(rows, HEAD_LINES):
        cells = row[1]
        if sum(map(_is_number, cells)) > (1 if len(header) < 3 else 0):
            rows = itertools.chain([row], rows)
            if len(header) < 3 and _echoed(cells):
                return ((line, _echoed(cells)) for line, cells in rows)
            return _under_header(header or [str(n + 1) for n in range(len(cells))], rows)
        units = [cell.strip("()[]-") for cell in cells]
        if len(header) == len(cells) and all(unit.lower() in UNIT_OF for unit in units if unit):
            header = [f"{a} ({b})" if b else a for a, b in zip(header, units, strict=True)]
        elif sum(map(bool, cells)) >= sum(map(bool, header)):
            header = cells
    raise InputError(f"its first {HEAD_LINES} lines hold no numbers. Check the file.")


def _under_header(header: list[str], rows: Iterator[Row]) -> Iterator[NamedRow]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"two columns are called {twice[0]}. Rename one.")
    # `position[i]` belongs to the joint in `name[i]`, which may change from row to row.
    named_by = {
        place: (match[1], header.index(partner))
        for place, match in enumerate(map(INDEXED_POSITION.fullmatch, header))
        if match and (partner := f"{match[1]}name{match[2]}") in header
    }
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(f"line {line}: it has more cells than the header. Check its commas.")
        names = header.copy() if named_by else header
        for place, (topic, partner_place) in named_by.items():
            if partner_place < len(cells) and cells[partner_place]:
                names[place] = f"{topic}{cells[partner_place]}/position"
        if cells != header:  # it is repeated where files were joined
            yield line, zip(names, cells, strict=False)


def _echoed(cells: list[str]) -> list[tuple[str, str]]:
    """An echoed message's fields, named as PlotJuggler does. Other lines have none.

    After seconds, nanoseconds and frame, a JointState lists names and then positions.
    """
    for at in ECHO_STAMPS:
        if len(cells) > at + 3 and (cells[at] + cells[at + 1]).isdecimal():
            seconds, nanoseconds, frame, *rest = cells[at:]
            if seconds and nanoseconds and not _is_number(frame):
                names = list(itertools.takewhile(lambda cell: not _is_number(cell), rest))
                fields = [f"/{name}/position" for name in names]
                fields = fields or [f"/ball/point/{axis}" for axis in "xyz"]
                head = [
                    ("__time", f"{seconds}.{nanoseconds:0>9}"),
                    ("/ball/header/frame_id", frame),
                ]
                return [*head, *zip(fields, rest[len(names) :], strict=False)]
    return []


def _number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True
