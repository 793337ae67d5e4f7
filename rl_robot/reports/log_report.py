"""The page on logs of attempts, and on any runs beside them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rl_robot.adaptation.logs import ATTEMPTS_FOLDER
from rl_robot.core.errors import InputError
from rl_robot.recordings.sources import find_bags
from rl_robot.reports.charts import COLOURS, GREY, Picture, drawing_axes
from rl_robot.reports.curves import rate_interval
from rl_robot.reports.log_entry import (
    FAILURE,
    FAULT,
    OTHER,
    SUCCESS,
    LogEntry,
    bag_time,
    read_entry,
)
from rl_robot.reports.page import check_replaceable, write_page
from rl_robot.reports.run_report import write_report
from rl_robot.reports.tables import Result
from rl_robot.runtime.run_folder import read_summary

MOST_PLOTTED = 300  # bags of a folder, from the newest back
RECENT = 10  # attempts in a running rate
MARKS = {OTHER: (GREY, "."), FAULT: (COLOURS[3], "s"), FAILURE: (COLOURS[1], "x")}
MARKS[SUCCESS] = COLOURS[2], "o"


@dataclass
class Log:
    """The bags of one folder, from the oldest on."""

    name: str
    entries: list[LogEntry]

    @property
    def judged(self) -> list[bool]:
        """Whether each attempt that ran to its end succeeded."""
        return [each.kind == SUCCESS for each in self.entries if each.kind in (SUCCESS, FAILURE)]

    @property
    def outcomes(self) -> dict[str, int]:
        return dict(Counter(each.outcome for each in self.entries).most_common())

    @property
    def causes(self) -> dict[str, int]:
        return dict(Counter(cause for each in self.entries for cause in each.causes).most_common())

    @property
    def verdict(self) -> str:
        successes, count = sum(self.judged), len(self.judged)
        if not count:
            return "No attempt ran to its end."
        low, high = rate_interval(successes, count)
        return (
            f"Of the attempts that ran to their end, {successes} of {count} succeeded "
            f"(95% interval: {low:.0%} to {high:.0%})."
        )

    def pictures(self) -> list[Picture]:
        return [_timeline(self.entries), *([_running_rate(self.judged)] if self.judged else [])]

    def summary(self) -> Result:
        figures = {"verdict": self.verdict, "outcomes": self.outcomes, "causes": self.causes}
        return {"log": self.name} | figures | {"bags": [each.summary() for each in self.entries]}


def write_reports(paths: Sequence[Path], page: Path, episodes: int, seed: int) -> Result:
    """Each of `paths` is a run, a folder of bags, or a bag. A run on the robot has bags too."""
    runs, folders = [], dict[Path, set[Path]]()
    for path in paths:
        if is_run := path.is_dir() and bool(read_summary(path)):
            runs.append(path)
        bags = find_bags(path / ATTEMPTS_FOLDER) or ([] if is_run else find_bags(path))
        if not (bags or is_run):
            raise InputError(
                f"{path}: it has no run.json and no bags. Give a folder that `train` made, "
                "or the log_dir of policy_node."
            )
        for bag in bags:
            folders.setdefault(bag.parent, set()).add(bag)
    check_replaceable(page)
    logs = [_read_log(folder, bags) for folder, bags in folders.items()]
    if runs:
        result = write_report(runs, page, episodes, seed, logs)
    else:
        write_page(page, "log_report.html", title="Report on attempts", logs=logs)
        result = {"page": str(page), "runs": []}
    return result | {"logs": [each.summary() for each in logs]}


def _read_log(folder: Path, bags: set[Path]) -> Log:
    ordered = sorted(bags, key=lambda bag: (bag_time(bag), bag))
    plotted = set(ordered[-MOST_PLOTTED:])
    entries = [read_entry(bag, has_plots=bag in plotted) for bag in ordered]
    for entry in entries[:-MOST_PLOTTED]:
        entry.notes.append(f"Only the newest {MOST_PLOTTED} have plots. Report on this bag alone.")
    return Log(str(folder), entries)


def _timeline(entries: Sequence[LogEntry]) -> Picture:
    picture = Picture("Outcomes over time")
    times = np.array([each.time for each in entries], "datetime64[s]")
    kinds = np.array([each.kind for each in entries])
    margin = max(np.ptp(times) // 25, np.timedelta64(60, "s"))
    locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
    labels = ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
    with drawing_axes(picture, "", "") as axes:
        axes.set(xlim=(times[0] - margin, times[-1] + margin), ylim=(-0.5, len(MARKS) - 0.5))
        for row, (kind, (colour, marker)) in enumerate(MARKS.items()):
            axes.plot(times, np.where(kinds == kind, row, np.nan), marker, color=colour, ms=4)
        axes.set_yticks(range(len(MARKS)), list(MARKS))
        axes.xaxis.set(major_locator=locator, major_formatter=labels)
    return picture


def _running_rate(judged: Sequence[bool]) -> Picture:
    picture = Picture(f"Success rate of the last {RECENT} attempts that ran to their end")
    rates = [np.mean(judged[max(end - RECENT, 0) : end]) for end in range(1, len(judged) + 1)]
    with drawing_axes(picture, "Attempts", "Success rate") as axes:
        axes.plot(range(1, len(rates) + 1), rates, "o-", color=COLOURS[0], markevery=[-1])
        axes.set(xlim=(0, 1.04 * len(rates) + 1), ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return picture
