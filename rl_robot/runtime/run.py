"""A whole training run, recorded in its folder."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from rl_robot.config.settings import Settings
from rl_robot.core.files import write_atomically
from rl_robot.core.packing import Message
from rl_robot.policies.policy_file import FILE_NAME, save_policy
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.runtime.checkpoint import Checkpoints
from rl_robot.runtime.distribution import DistributedActors
from rl_robot.runtime.episode_messages import decode_episodes
from rl_robot.runtime.events import EventFile
from rl_robot.runtime.local import JobRunner, worker_for
from rl_robot.runtime.run_folder import (
    Curve,
    RunRequest,
    Summary,
    read_summary,
    with_success_rate,
    write_curve,
    write_summary,
)
from rl_robot.runtime.trainer import Progress, Trainer
from rl_robot.runtime.workers import Workers

CHECKPOINT_SHARE = 0.03  # of the time, at most


def train_here(
    request: RunRequest, settings: Settings, report: Callable[[Progress], None] = lambda _: None
) -> Summary:
    """Without ROS. `settings` are the request's, checked before this slow import."""
    problem, replay = make_problem(settings), make_replay(settings)
    scale, values = settings.scale, settings.model_dump(mode="json")

    def store(answers: list[Message]) -> None:
        replay.add(decode_episodes(*answers))

    with ExitStack() as held:
        workers = held.enter_context(closing(Workers(scale, worker_for, settings=values)))
        here = None
        if not workers.is_remote:
            here = held.enter_context(closing(JobRunner(settings, problem)))
        if scale.workers or scale.address:
            workers.start(workers.most - bool(here))
        actors = DistributedActors(workers, store, overlap=settings.training.overlap, here=here)
        trainer = Trainer(settings, problem, actors, replay)
        with request.hold(settings) as folder:  # last, so that bad input leaves nothing behind
            return run_training(trainer, folder, report)


def run_training(trainer: Trainer, folder: Path, report: Callable[[Progress], None]) -> Summary:
    """Train from the folder's checkpoint, if it has one, until the trainer stops.

    However the run ends, the best policy so far is on disk. Returns the content of `run.json`,
    and the folder as `run`.
    """
    summary = read_summary(folder)
    if summary.get("status") not in ("learned", "finished"):
        summary = _Run(trainer, folder, summary.get("steps", 0)).train(report)
    if trainer.best and trainer.settings.training.gif and trainer.problem.rig:
        from rl_robot.runtime.film import film  # imports Pillow

        write_atomically(folder / "policy.gif", film(trainer.best[0], trainer.problem, 1, 0).gif())
    return summary | {"run": str(folder)}


class _Run:
    def __init__(self, trainer: Trainer, folder: Path, reached: int) -> None:
        """`reached` is the step that an earlier process had got to."""
        self._trainer, self._folder = trainer, folder
        self._reached = reached if trainer.has_checkpoints else 0
        self._checkpoints = Checkpoints(folder, trainer) if trainer.has_checkpoints else None
        restored = self._checkpoints and self._checkpoints.restore()
        self._curve: Curve = list(map(with_success_rate, restored["curve"])) if restored else []
        self._origins = {"seconds": 0.0, "cpu_seconds": 0.0}
        self._origins = {
            name: now - (restored[name] if restored else 0) for name, now in self._times().items()
        }
        self._checkpoint_at = time.monotonic() + trainer.settings.training.checkpoint_interval
        self._saved: object = None

    def train(self, report: Callable[[Progress], None]) -> Summary:
        trainer = self._trainer
        self._record("running")
        try:
            with closing(EventFile(self._folder)) as events:
                for progress in trainer.run():
                    position = progress.done if progress.phase == "preparation" else trainer.steps
                    events.add(progress.phase, progress.metrics, position)
                    if progress.phase == "evaluation" and progress.metrics:
                        self._curve.append(progress.metrics | self._times())
                    if progress.milestone:
                        self._record("running")
                    if progress.is_settled and time.monotonic() >= self._checkpoint_at:
                        self._save_checkpoint()
                    report(progress)
        except BaseException:
            with suppress(OSError):  # the disk may be full, which is then the error to report
                self._record("stopped")
            raise
        self._reached, may_go_on = 0, trainer.status in ("capped", "not learned")
        if may_go_on:
            self._save_checkpoint()
        summary = self._record(trainer.status)
        if self._checkpoints and not may_go_on:
            self._checkpoints.discard()
        return summary

    def _record(self, status: str) -> Summary:
        """Nothing, until the run has caught up with the policy that is on disk."""
        trainer, best = self._trainer, self._trainer.best
        if trainer.steps < self._reached:
            return {}
        if best and best is not self._saved:
            save_policy(self._folder / FILE_NAME, best[0], trainer.problem, trainer.settings)
            self._saved = best
        if self._curve:
            write_curve(self._folder, self._curve)
        results = {
            "status": status,
            "steps": trainer.steps,
            "episodes": trainer.episodes,
            "evaluation_steps": trainer.evaluation_steps,
            "seconds": round(self._times()["seconds"], 1),
            "evaluation": best and best[1].figures(trainer.problem),
        }
        return write_summary(self._folder, trainer.settings, results)

    def _save_checkpoint(self) -> None:
        started = time.monotonic()
        if self._checkpoints:
            self._checkpoints.save({"curve": self._curve} | self._times())
        now, least = time.monotonic(), self._trainer.settings.training.checkpoint_interval
        self._checkpoint_at = now + (least and max(least, (now - started) / CHECKPOINT_SHARE))

    def _times(self) -> dict[str, float]:
        now = {"seconds": time.monotonic(), "cpu_seconds": time.process_time()}
        return {name: round(now[name] - origin, 3) for name, origin in self._origins.items()}
