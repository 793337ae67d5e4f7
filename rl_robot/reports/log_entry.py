"""All that a page says of one bag."""

import pkgutil
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from rl_robot.core.errors import InputError
from rl_robot.deploy.attempt_log import CALIBRATION_FILE, parse_name
from rl_robot.deploy.procedure import Procedure
from rl_robot.recordings.account import Account, read_account
from rl_robot.recordings.bag import read_bag
from rl_robot.recordings.course import course_of
from rl_robot.recordings.sources import rig_of
from rl_robot.reports.attempt_plots import AttemptPlots
from rl_robot.reports.plots import Plot
from rl_robot.reports.tables import Result
from rl_robot.tasks.registry import find_task

SUCCESS, FAILURE, FAULT, OTHER = "success", "failure", "fault", "other"  # also CSS classes


@dataclass
class LogEntry:
    bag: Path
    routine: str
    time: datetime  # local
    outcome: str = "unreadable"  # the node's result, or why it has none
    kind: str = OTHER
    causes: list[str] = field(default_factory=list)
    reason: str = ""
    notes: list[str] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    figures: Result = field(default_factory=dict)

    def summary(self) -> Result:
        keys = "routine", "outcome", "causes", "reason", "notes"
        named = {"bag": str(self.bag), "time": self.time.isoformat(timespec="seconds")}
        return named | {key: getattr(self, key) for key in keys} | self.figures


def bag_time(bag: Path) -> datetime:
    """By its name, since the stamps may be simulated. Of a renamed bag, when it was written."""
    return parse_name(bag)[1] or datetime.fromtimestamp(bag.stat().st_mtime)


def read_entry(bag: Path, *, has_plots: bool = True) -> LogEntry:
    """What cannot be read becomes a note, so that one bag never costs the page."""
    entry = LogEntry(bag, parse_name(bag)[0], bag_time(bag))
    try:
        account = read_account(bag, has_trace=has_plots)
        _conclude(entry, account)
        if has_plots and entry.routine != "calibration":  # whose sightings have no frame yet
            _illustrate(entry, account)
    except InputError as error:
        entry.notes.append(str(error))
    return entry


def _conclude(entry: LogEntry, account: Account) -> None:
    status = account.status
    kinds = dict(zip(_procedure(account.task).results.values(), (SUCCESS, FAILURE), strict=True))
    entry.outcome = status.get("result", "")
    entry.kind, entry.reason = kinds.get(entry.outcome, OTHER), status.get("reason", "")
    entry.causes = [cause for cause in status.get("causes", "").split(", ") if cause]
    entry.notes += filter(None, [status.get("warnings")])
    if not status:
        entry.outcome, entry.reason = "unknown", "It holds no diagnostics of an rl_robot node."
    elif entry.kind != OTHER:  # the result stands, whatever came after it
        entry.notes += filter(None, [account.fault])
    elif account.fault:
        entry.outcome, entry.kind, entry.reason = FAULT, FAULT, account.fault
    elif not account.has_ended:
        entry.outcome = "cut short"
        entry.reason = (
            f"The bag ends in the state {status['state']}: the node may have been killed."
        )
    elif entry.routine == "calibration" and not entry.outcome:  # it is fitted after the bag's end
        entry.outcome = (
            "calibrated" if (entry.bag / CALIBRATION_FILE).exists() else "not calibrated"
        )
    entry.outcome = entry.outcome or "ended"


def _illustrate(entry: LogEntry, account: Account) -> None:
    recording, settings = read_bag(entry.bag)
    course = course_of(recording, rig := rig_of(settings))
    if entry.kind == FAILURE and "reason" not in account.status:  # a bag of 0.2.0 or earlier
        reasons = _procedure(account.task).explain(course, rig)
        entry.causes = [each.cause for each in reasons]
        entry.reason = " ".join(each.text for each in reasons)
    drawn = AttemptPlots(recording, course, account.series, rig)
    entry.plots, entry.figures = drawn.plots, drawn.figures
    entry.notes += recording.notes


def _procedure(task: str) -> type[Procedure]:
    found = Procedure
    with suppress(InputError):  # its package is not installed here
        found = pkgutil.resolve_name(find_task(task).procedure)
    return found
