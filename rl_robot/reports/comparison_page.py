"""A comparison as a page."""

from pathlib import Path

from rl_robot.reports import charts
from rl_robot.reports.page import write_page
from rl_robot.reports.standings import learning_curve
from rl_robot.reports.tables import Result, comparison_tables


def write_comparison_page(path: Path, summary: Result) -> None:
    runs = {variant["name"]: variant["runs"] for variant in summary["variants"]}
    pens = charts.pens(runs)
    # Until a method succeeds, only its return shows whether it learns.
    metrics = dict.fromkeys([summary["metric"], "mean_return"] if runs else [])
    pictures = [
        charts.learning_chart(
            [(learning_curve(runs[name], x, y), pens[name]) for name in runs], x, y
        )
        for y in metrics
        for x in charts.AGAINST
    ]
    title = f"Comparison on {summary['env'] or summary['task']}"
    tables = comparison_tables(summary)
    write_page(path, "comparison.html", title=title, pens=pens, curves=pictures, tables=tables)
