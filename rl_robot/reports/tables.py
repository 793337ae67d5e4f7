"""A comparison's tables, as text cells that the terminal and the page both show."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

Result = dict[str, Any]  # as `--json` prints it
LABELS = {"steps": "Environment steps", "cpu_seconds": "CPU time (s)", "seconds": "Wall time (s)"}
NOTHING = "-"
PERCENTS = 25, 50, 75, 100  # of the reference's learning progress


class Table(NamedTuple):
    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell names the row


def label_of(key: str) -> str:
    """Of a column of a run's curve."""
    return LABELS.get(key, key.replace("_", " ").capitalize())


def shown(value: float, metric: str) -> str:
    """A score, as people read it."""
    if metric.endswith("_rate"):
        return f"{value:.0%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def comparison_tables(summary: Result) -> list[Table]:
    variants = summary["variants"]
    tables = [_tests(summary), _milestones(variants, summary["metric"]), _head_to_head(variants)]
    failed = [[each["variant"], str(each["seed"]), each["error"]] for each in summary["failures"]]
    note = "They are left out of all figures. The same command tries them again."
    tables.append(Table("Failed runs", note, ["", "Seed", "Why"], failed))
    return [table for table in tables if table.rows]


def with_caveats(table: Table, results: Sequence[Result]) -> Table:
    """Adds a column, if any of the rows' results has a caveat."""
    caveats = [each.get("caveat", "") for each in results]
    if not any(caveats):
        return table
    rows = [[*row, caveat] for row, caveat in zip(table.rows, caveats, strict=True)]
    return table._replace(headings=[*table.headings, "Caveat"], rows=rows)


def _tests(summary: Result) -> Table:
    metric, rows = summary["metric"], []
    for variant in summary["variants"]:
        runs, reach = variant["runs"], variant["half_interval"]
        seconds = [run["cpu_seconds"] for run in runs]
        row = [variant["name"], shown(variant["score"], metric)]
        row.append(NOTHING if reach is None else shown(reach, metric))
        row.append(" | ".join(shown(run["test"][metric], metric) for run in runs))
        row.append(f"{fmean(run['steps'] for run in runs):,.0f}")
        row.append(NOTHING if None in seconds else f"{fmean(seconds):,.1f}")
        rows.append(row)
    headings = ["", label_of(metric), "±", "Each seed", "Steps", LABELS["cpu_seconds"]]
    table = Table(
        "Test",
        f"Each run's best policy on {summary['episodes']} fresh episodes. "
        "± is the 95% interval over seeds. Steps and time are the mean of a run.",
        headings,
        rows,
    )
    return with_caveats(table, summary["variants"])


def _milestones(variants: Sequence[Result], metric: str) -> Table:
    def cell(milestone: Result) -> str:
        steps, ratio = milestone["steps"], milestone["ratio"]
        if steps is None:
            return "never"
        return f"{steps:,.0f}" + ("" if ratio is None else f" ({ratio:.2f})")

    rows = [
        [
            variant["name"],
            *(list(map(cell, variant["milestones"])) or [NOTHING] * len(PERCENTS)),
            variant["reference"],
            shown(variant["milestones"][-1]["level"], metric) if variant["milestones"] else NOTHING,
        ]
        for variant in variants
    ]
    note = (
        "Progress runs from the score of random actions to the end of the reference's mean curve. "
        "Steps are interpolated between evaluations. In brackets is the ratio to the reference's."
    )
    if not all(variant["milestones"] for variant in variants):
        note += f" {NOTHING} means that the reference made no progress."
    headings = ["", *(f"{percent}%" for percent in PERCENTS), "Reference", "Its end"]
    return Table("Steps to a share of the reference's progress", note, headings, rows)


def _head_to_head(variants: Sequence[Result]) -> Table:
    names = [variant["name"] for variant in variants]
    rows = [
        [
            f"{number}. {variant['name']}",
            *(
                f"{variant['beats'][name]:.0%}" if name in variant["beats"] else ""
                for name in names
            ),
        ]
        for number, variant in enumerate(variants, start=1)
        if variant["beats"]
    ]
    return Table(
        "Head to head",
        "How often a run of the row tests better than a run of the column, over all pairs of "
        "seeds. A tie counts half.",
        ["", *(f"{number}." for number in range(1, len(names) + 1))],
        rows,
    )
