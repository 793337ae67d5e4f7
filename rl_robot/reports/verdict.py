"""Whether a policy is ready to try on the robot, and if not, why."""

from collections.abc import Iterator
from typing import NamedTuple

from rl_robot.core.arrays import Array
from rl_robot.reports.curves import rate_interval
from rl_robot.reports.readiness import Inspection
from rl_robot.reports.tables import listed
from rl_robot.reports.task_report import TaskReport, caveat
from rl_robot.runtime.evaluation import Score

READY_RATE = 0.95
LEAST_EPISODES = 50  # of a test that can call a policy ready
LARGEST_GAP = 0.05  # between the success rates on the model and in PyBullet
HEADLINES = {
    True: "Ready to try on the robot",
    False: "Not ready for the robot",
    None: "Too few episodes to tell",
}


class Verdict(NamedTuple):
    has_passed: bool | None
    findings: str
    reasons: dict[str, str]  # why it has not passed, each under a fixed name


def judge(found: Inspection, report: TaskReport) -> Verdict:
    score, reasons = found.score, dict(_objections(found, report))
    has_passed = False if reasons else score.episodes >= LEAST_EPISODES or None
    low, high = rate_interval(found.is_success.sum(), score.episodes)
    sentences = [
        f"{HEADLINES[has_passed]}: it {report.verb} {_count(score)} simulated episodes "
        f"(95% interval: {low:.0%} to {high:.0%}), with {score.limit_violations} limit violations.",
        *caveat(report.settings).values(),
    ]
    if found.unsimplified:
        sentences.append(
            f"Without such simplification it {report.verb} {_count(found.unsimplified)}."
        )
    if has_passed is None:
        reasons["episodes"] = f"A verdict takes at least {LEAST_EPISODES} episodes."
    elif has_passed:
        sentences.append("The model agrees, and the margins cover what training drew.")
    return Verdict(has_passed, " ".join(sentences), reasons)


def disagree(one: Array, other: Array) -> bool:
    """Of two engines' outcomes on the same episodes: by much, and beyond McNemar's exact test."""
    only_one, only_other = int((one & ~other).sum()), int((other & ~one).sum())
    low, high = rate_interval(only_one, only_one + only_other)
    return abs(only_one - only_other) > LARGEST_GAP * len(one) and not low <= 0.5 <= high


def _objections(found: Inspection, report: TaskReport) -> Iterator[tuple[str, str]]:
    score, arm = found.score, report.settings.rig.arm
    if score.success_rate < READY_RATE:
        yield "success", f"It succeeds in fewer than {READY_RATE:.0%} of the episodes."
    if score.limit_violations:
        yield "limits", "It breaks a limit of the arm, or lets the arm touch something."
    real = found.unsimplified
    if real and (real.success_rate < READY_RATE or real.limit_violations):
        text = (
            f"It leans on what its task left out: with that put back it succeeds in "
            f"{real.success_rate:.0%}, with {real.limit_violations} limit violations. "
            "Train again with the defaults, or with your rig's values."
        )
        yield "simplified", text
    if disagree(found.is_success, found.is_model_success):
        text = (
            f"The model and PyBullet disagree: the same episodes give "
            f"{found.is_model_success.mean():.0%} on the model and {score.success_rate:.0%} in "
            "PyBullet, so neither figure can be trusted."
        )
        yield "model", text
    if arm.needs_identification:
        text = (
            f"The ready config of {arm.name} only guesses at its servos. Log a few attempts, run "
            "`rl-robot identify` on them, and train with the config that it writes."
        )
        yield "identification", text
    if narrow := [each.name for each, margin in found.margins if not margin.covers(*each.trained)]:
        yield "margin", f"It fails even within what training drew for {listed(narrow)}."


def _count(score: Score) -> str:
    return f"{round(score.success_rate * score.episodes)} of {score.episodes}"
