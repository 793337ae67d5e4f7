"""A whole training run, recorded in its folder. The command and the ROS node both call this."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tensorboard.summary import Writer

from rl_robot.policies.policy_file import FILE_NAME, save_policy
from rl_robot.runtime.film import film_policy
from rl_robot.runtime.run_folder import write_summary
from rl_robot.runtime.trainer import Progress, Training

Summary = dict[str, Any]  # the content of run.json, and the folder as "run"

VERDICTS = {
    "learned": "Learned the task",
    "finished": "Learned what the demonstrations teach",
    "capped": "Reached its cap without learning the task",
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
            "evaluation": trainer.best and asdict(trainer.best[1]),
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
                    save_policy(
                        folder / FILE_NAME, saved[0], trainer.rig, trainer.settings.ball_sensor
                    )
                    record("running")
                report(progress)
        status = trainer.status
    finally:
        summary = record(status)
    if saved and settings.training.gif:
        film_policy(saved[0], trainer.rig, folder / "policy.gif")
    return summary | {"run": str(folder)}


def describe_ending(summary: Summary) -> str:
    score = summary["evaluation"]
    return (
        f"{VERDICTS[summary['status']]}: the best policy caught {score['catch_rate']:.0%} of "
        f"{score['episodes']} simulated episodes, with {score['limit_violations']} limit "
        f"violations. It is in {summary['run']}."
    )


def exit_status(summary: Summary) -> int:
    return int(summary["status"] == "not learned")
