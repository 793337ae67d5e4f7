"""A whole training run, recorded in its folder. The command and the ROS node both call this."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from tensorboard.summary import Writer

from rl_robot.policies.policy_file import FILE_NAME, save_policy
from rl_robot.runtime.run_folder import write_summary
from rl_robot.runtime.trainer import Progress, Training

Summary = dict[str, Any]  # the content of run.json, and the folder as "run"

VERDICTS = {
    "learned": "Learned the task",
    "finished": "Finished learning without the environment",
    "capped": "Reached its cap",
    "not learned": "Did not learn the task",
}


def run_training(trainer: Training, folder: Path, report: Callable[[Progress], None]) -> Summary:
    """Train until the trainer stops. However the run ends, the best policy so far is on disk."""
    started, settings = time.monotonic(), trainer.settings

    def record(status: str) -> Summary:
        results = {
            "status": status,
            "steps": trainer.steps,
            "episodes": trainer.episodes,
            "evaluation_steps": trainer.evaluation_steps,
            "seconds": round(time.monotonic() - started, 1),
            "evaluation": trainer.best and trainer.best[1].figures(trainer.problem),
        }
        return write_summary(folder, settings, results)

    record("running")
    saved, status = None, "stopped"
    try:
        # Absolute, since TensorBoard takes a path such as "gs://name" for a cloud address.
        with closing(Writer(str(folder.absolute()))) as curves:
            for progress in trainer.run():
                position = progress.done if progress.phase == "preparation" else trainer.steps
                for name, value in progress.metrics.items():
                    curves.add_scalar(f"{progress.phase}/{name}", value, position)
                if trainer.best and trainer.best is not saved:
                    saved = trainer.best
                    save_policy(folder / FILE_NAME, saved[0], trainer.problem, trainer.settings)
                    record("running")
                report(progress)
        status = trainer.status
    finally:
        summary = record(status)
    if saved and settings.training.gif and trainer.problem.rig:
        from rl_robot.runtime.film import film_policy  # imports PyBullet

        film_policy(saved[0], trainer.problem.rig, folder / "policy.gif")
    return summary | {"run": str(folder)}


def describe_ending(summary: Summary) -> str:
    score = summary["evaluation"]
    result = f"has a mean return of {score['mean_return']:.4g} over {score['episodes']} episodes"
    if "catch_rate" in score:
        result = (
            f"caught {score['catch_rate']:.0%} of {score['episodes']} simulated episodes, "
            f"with {score['limit_violations']} limit violations"
        )
    return f"{VERDICTS[summary['status']]}: the best policy {result}. It is in {summary['run']}."


def exit_status(summary: Summary) -> int:
    return int(summary["status"] == "not learned")
