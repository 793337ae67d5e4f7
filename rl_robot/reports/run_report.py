"""The page on one or several runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rl_robot.config.assignments import as_assignment
from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.policies.compatibility import problem_for_policy
from rl_robot.policies.policy_file import FILE_NAME, StoredPolicy, read_policy
from rl_robot.reports import charts, readiness
from rl_robot.reports.assumptions import assumed_values, assumptions_table
from rl_robot.reports.charts import Pen, Picture
from rl_robot.reports.curves import Curve, curve_of, rate_interval
from rl_robot.reports.margins import Margin, Side
from rl_robot.reports.page import check_replaceable, write_page
from rl_robot.reports.tables import NOTHING, Result, Table, shown, with_caveats
from rl_robot.reports.task_report import Sweep, TaskReport, caveat, task_report
from rl_robot.reports.verdict import HEADLINES, judge
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.evaluator import evaluate
from rl_robot.runtime.film import film
from rl_robot.runtime.run_folder import read_curve, read_summary

SWEEP_SHARE = 5  # a point of a sweep gets at most a fifth of the test's episodes
LONGEST_FILM = 10.0  # s


@dataclass
class Section:
    """All that the page says of one run."""

    name: str
    summary: Result  # of run.json
    curve: list[dict[str, float]]  # a row for each evaluation
    pen: Pen
    task: str = ""
    rate_name: str = "success_rate"
    verdict: str = "This run has no policy yet."
    has_passed: bool | None = None  # None where there is no bar, or too little to go by
    reasons: dict[str, str] = field(default_factory=dict)  # why it has not passed
    figures: Result = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    sweeps: list[Picture] = field(default_factory=list)
    margins: Table | None = None
    assumptions: Table | None = None


def write_report(
    folders: Sequence[Path], path: Path, episodes: int, seed: int, logs: Sequence[object] = ()
) -> Result:
    sections = []
    for folder, (name, pen) in zip(folders, charts.pens(map(str, folders)).items(), strict=True):
        if not (summary := read_summary(folder)):
            raise InputError(f"{folder}: it has no run.json. Give a folder that `train` made.")
        sections.append(Section(name, summary, read_curve(folder), pen))
    policies = [read_policy(each) if (each / FILE_NAME).exists() else None for each in folders]
    check_replaceable(path)
    for section, stored in zip(sections, policies, strict=True):
        if stored:
            _examine(section, stored, episodes, seed)
    write_page(
        path,
        "report.html",
        title="Report on " + (sections[0].name if len(sections) == 1 else f"{len(sections)} runs"),
        overview=_overview(sections, episodes),
        learning=_learning(sections),
        sections=sections,
        logs=logs,
    )
    runs = [
        {"run": each.name, "verdict": " ".join([each.verdict, *each.reasons.values()])}
        | {"has_passed": each.has_passed, "reasons": each.reasons}
        | each.figures
        for each in sections
    ]
    return {"page": str(path), "runs": runs}


def _examine(section: Section, stored: StoredPolicy, episodes: int, seed: int) -> None:
    policy, problem, settings = stored
    section.task = settings.get("env") or settings["task"]
    if problem.rig:
        report = task_report(problem.rig.settings)
        section.rate_name = report.rate_name
        section.assumptions = assumptions_table(report.settings)
        section.figures["assumed"] = assumed_values(report.settings)
        try:
            problem = problem_for_policy(stored, load_settings(base=settings))
        except InputError as error:
            section.verdict, section.has_passed = f"{HEADLINES[False]}.", False
            section.reasons["untested"] = f"The policy was not tested. {error}"
            return
    if len(section.curve) == 1:
        section.notes.append("Training evaluated this run only once, so it has no learning curve.")
    try:
        movie = film(policy, problem, 1, seed, LONGEST_FILM)
        section.pictures.append(Picture("The test's first episode", movie.gif(), "image/gif"))
    except InputError as error:
        section.notes.append(f"No video. {error}")
    if problem.rig:
        found = readiness.inspect(policy, problem.rig, episodes, _sweep_episodes(episodes), seed)
        section.figures["test"] = found.score.figures(problem) | caveat(report.settings)
        if found.unsimplified:
            _show_unsimplified(section, found.undoing, found.unsimplified.figures(problem))
        _judge_successes(section, found, report)
        _show_margins(section, found.margins, _sweep_episodes(episodes))
    else:
        score = evaluate(policy, problem, episodes, seed)
        _judge_return(section, score, problem.target_return)
        section.figures["test"] = score.figures(problem)


def _judge_return(section: Section, score: Score, target: float | None) -> None:
    mean, error = (shown(each, "mean_return") for each in (score.mean_return, score.return_error))
    section.verdict = f"The mean return is {mean}, with a standard error of {error}."
    if target is not None:
        section.has_passed = score.mean_return >= target
        outcome = "reaches" if section.has_passed else "is below"
        section.verdict += f" That {outcome} the task's threshold of {target:g}."


def _judge_successes(section: Section, found: readiness.Inspection, report: TaskReport) -> None:
    section.has_passed, section.verdict, section.reasons = judge(found, report)
    on_model = float(found.is_model_success.mean())
    section.figures |= {"joint_use": found.joint_use, "model_success_rate": on_model}
    section.notes.append(f"On the compiled model, {on_model:.0%} of the same episodes succeed.")
    panels = report.panels(found.figures, found.is_success)
    for panel in *panels, charts.joint_chart(found.joint_use):
        if isinstance(panel, str):
            section.notes.append(panel)
        else:
            section.pictures.append(panel)


def _show_unsimplified(section: Section, undoing: Result, test: Result) -> None:
    section.figures["unsimplified"] = {"settings": undoing, "test": test}
    options = " ".join(f"--set {as_assignment(*each)}" for each in undoing.items())
    section.notes.append(
        f"All else here is on the policy's own task. What that left out is put back by {options}. "
        "Give the nodes these values too, or your rig's."
    )


def _show_margins(section: Section, margins: Sequence[tuple[Sweep, Margin]], most: int) -> None:
    name, rows = section.rate_name, []
    rates, found = section.figures[f"{name}s"], section.figures["margins"] = {}, {}
    for sweep, margin in margins:
        rates[sweep.key] = [
            {"value": value, name: successes / episodes, "episodes": episodes}
            for value, successes, episodes in margin.points
        ]
        sides = dict(zip(("low", "high"), (each._asdict() for each in margin.sides), strict=False))
        is_covered = margin.covers(*sweep.trained)
        found[sweep.key] = {"trained": list(sweep.trained), "covers_training": is_covered} | sides
        rows.append(_margin_row(sweep, margin))
        if margin.points:
            values, successes, episodes = np.array(margin.points).T
            low, high = np.array([rate_interval(*each[1:]) for each in margin.points]).T
            curve = Curve(values, successes / episodes, low, high)
            section.sweeps.append(charts.sweep_chart(curve, sweep, name, section.pen))
    note = (
        "One setting at a time goes outwards until the policy fails. A value holds if over four "
        f"in five episodes succeed; it gets up to {most}, and fewer once that is clear. The charts "
        "give 95% intervals, and grey marks what training drew. Where the controller is told, a "
        "value is in its config, as with evaluate --set. Where not, only the world changes."
    )
    headings = ["", "Trained for", "Holds down to", "Holds up to", "Controller told"]
    section.margins = Table("When the rig differs", note, headings, rows)


def _margin_row(sweep: Sweep, margin: Margin) -> list[str]:
    def number(value: float) -> str:
        return f"{sweep.scale * value:.4g}"

    def cell(side: Side) -> str:
        ending = side.ending if side.fails_at is None else f"fails at {number(side.fails_at)}"
        return f"{number(side.holds_to)} ({ending})"

    trained = " to ".join(dict.fromkeys(map(number, sweep.trained)))
    sides = list(map(cell, margin.sides)) or ["fails as trained"] * 2
    return [sweep.label, trained, *sides, "yes" if sweep.is_known else "no"]


def _sweep_episodes(episodes: int) -> int:
    return -(-episodes // SWEEP_SHARE)


def _overview(sections: Sequence[Section], episodes: int) -> Table:
    rows = []
    for section in sections:
        summary, test = section.summary, section.figures.get("test", {})
        row = [section.name, section.task or NOTHING]
        row += [str(summary[key]) for key in ("method", "seed", "status")]
        row += [f"{summary[key]:,.0f}" for key in ("steps", "seconds")]
        keys = "mean_return", "success_rate"
        rows.append(row + [shown(test[key], key) if key in test else NOTHING for key in keys])
    headings = ["", "Task", "Method", "Seed", "Status", "Steps", "Seconds", "Return", "Success"]
    note = f"Each run's best policy was tested on {episodes} episodes that training never saw."
    tests = [each.figures.get("test", {}) for each in sections]
    return with_caveats(Table("Runs", note, headings, rows), tests)


def _learning(sections: Sequence[Section]) -> dict[str, tuple[dict[str, Pen], list[Picture]]]:
    """For each task, a legend and the charts that its runs have figures for."""
    found = {}
    tasks = [each.task for each in sections if each.task and len(each.curve) > 1]
    for task in dict.fromkeys(tasks):
        group, pictures = [each for each in sections if each.task == task], []
        for y in (group[0].rate_name, "mean_return"):
            for x in ("steps", "seconds"):
                lines = [(curve_of(each.curve, x, y), each.pen) for each in group]
                if lines := [(curve, pen) for curve, pen in lines if len(curve.x)]:
                    pictures.append(charts.learning_chart(lines, x, y))
        found[task] = {each.name: each.pen for each in group}, pictures
    return found
