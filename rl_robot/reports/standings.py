"""A comparison's figures, from the results of its runs."""

from collections.abc import Mapping, Sequence

import numpy as np

from rl_robot.reports import curves
from rl_robot.reports.tables import PERCENTS, Result
from rl_robot.reports.task_report import caveat, task_report
from rl_robot.reports.variants import Variant

Results = Mapping[str, Sequence[Result]]  # by variant, `Entry.result` of each finished run


def standings(variants: Sequence[Variant], results: Results) -> Result:
    """What `compare --json` prints. A variant without a finished run is left out."""
    env, task = variants[0].settings.env, variants[0].settings.task_settings
    metric = "mean_return" if env else task_report(task).rate_name
    scores = {name: [run["test"][metric] for run in runs] for name, runs in results.items() if runs}
    learning = {name: learning_curve(results[name], "steps", metric) for name in scores}
    rows = []
    for name, settings, reference in (variant for variant in variants if variant.name in scores):
        reach, milestones = curves.half_interval(np.array(scores[name])), []
        if reference in scores:
            chance = np.mean([run["chance"][metric] for run in results[reference]])
            milestones = _milestones(learning[name], learning[reference], float(chance))
        rows.append(
            {
                "name": name,
                "score": float(np.mean(scores[name])),
                "half_interval": None if reach is None else float(reach),
                "reference": reference,
                "milestones": milestones,
                "beats": {
                    other: curves.chance_of_winning(scores[name], scores[other])
                    for other in scores
                    if other != name
                },
                "runs": list(results[name]),
            }
            | ({} if env else caveat(settings))
        )
    return {"env": env, "task": None if env else task.task, "metric": metric, "variants": rows}


def learning_curve(runs: Sequence[Result], x: str, metric: str) -> curves.Curve:
    """The mean over seeds, each of which starts at the score of random actions."""
    return curves.mean_curve(
        [curves.curve_of(run["curve"], x, metric, run["chance"][metric]) for run in runs]
    )


def _milestones(ours: curves.Curve, reference: curves.Curve, chance: float) -> list[Result]:
    """Empty if the reference has made no progress."""
    progress, milestones = float(reference.y[-1]) - chance, []
    for percent in PERCENTS if progress > 0 else ():
        level = float(reference.y[-1]) - (1 - percent / 100) * progress
        steps, usual = (curves.first_reach(curve, level) for curve in (ours, reference))
        ratio = steps / usual if steps is not None and usual else None
        milestones.append({"percent": percent, "level": level, "steps": steps, "ratio": ratio})
    return milestones
