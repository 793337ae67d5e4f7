"""The page on one or several runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.policies.compatibility import problem_for_policy
from rl_robot.policies.policy_file import FILE_NAME, StoredPolicy, read_policy
from rl_robot.reports import charts, readiness
from rl_robot.reports.charts import Pen, Picture
from rl_robot.reports.curves import Curve, curve_of, rate_interval
from rl_robot.reports.page import check_replaceable, write_page
from rl_robot.reports.tables import NOTHING, Result, Table, shown
from rl_robot.reports.task_report import TaskReport, task_report
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.evaluator import evaluate
from rl_robot.runtime.film import film
from rl_robot.runtime.run_folder import read_curve, read_summary

READY_RATE = 0.95
LEAST_EPISODES = 50  # of a test that can call a policy ready
SWEEP_SHARE = 5  # a point of a sweep gets a fifth of the test's episodes
LONGEST_FILM = 10.0  # s
VERDICTS = {
    True: "Ready to try on the robot",
    False: "Not ready for the robot",
    None: "Too few episodes to tell",
}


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
    figures: Result = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    sweeps: list[Picture] = field(default_factory=list)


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
        sweep_episodes=_sweep_episodes(episodes),
    )
    runs = [
        {"run": each.name, "verdict": each.verdict, "has_passed": each.has_passed} | each.figures
        for each in sections
    ]
    return {"page": str(path), "runs": runs}


def _examine(section: Section, stored: StoredPolicy, episodes: int, seed: int) -> None:
    policy, problem, settings = stored
    section.task = settings.get("env") or settings["task"]
    if problem.rig:
        report = task_report(problem.rig.settings)
        section.rate_name = report.rate_name
        try:
            problem = problem_for_policy(stored, load_settings(base=settings))
        except InputError as error:
            section.verdict, section.has_passed = VERDICTS[False], False
            section.notes.append(f"The policy was not tested. {error}")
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
        score = found.score
        _judge_successes(section, found, report)
        _show_sweeps(section, found, _sweep_episodes(episodes))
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
    (score, figures, is_success, joint_use, _), episodes = found, found.score.episodes
    low, high = rate_interval(is_success.sum(), episodes)
    section.has_passed = score.success_rate >= READY_RATE and not score.limit_violations
    if section.has_passed and episodes < LEAST_EPISODES:
        section.has_passed = None
    section.verdict = (
        f"{VERDICTS[section.has_passed]}: it {report.verb} "
        f"{is_success.sum()} of {episodes} simulated episodes (95% interval: {low:.0%} to "
        f"{high:.0%}), with {score.limit_violations} limit violations. "
        f"Ready means at least {READY_RATE:.0%}, and no violation."
    )
    section.figures["joint_use"] = joint_use
    for panel in *report.panels(figures, is_success), charts.joint_chart(joint_use):
        if isinstance(panel, str):
            section.notes.append(panel)
        else:
            section.pictures.append(panel)


def _show_sweeps(section: Section, found: readiness.Inspection, episodes: int) -> None:
    name = section.rate_name
    figures = section.figures[f"{name}s"] = {}
    for sweep, by_value in found.success_rates.items():
        figures[sweep.key] = [{"value": value, name: rate} for value, rate in by_value.items()]
        values, rates = np.array(list(by_value.items())).T
        low, high = np.array([rate_interval(round(rate * episodes), episodes) for rate in rates]).T
        curve = Curve(sweep.scale * values, rates, low, high)
        trained = sweep.scale * sweep.trained[0], sweep.scale * sweep.trained[1]
        section.sweeps.append(charts.sweep_chart(curve, sweep.label, name, trained, section.pen))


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
    return Table("Runs", note, headings, rows)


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
