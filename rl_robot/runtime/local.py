"""Actor and replay buffer in the trainer's own process."""

from dataclasses import replace

from rl_robot.core.experience import Outcome, Replay
from rl_robot.core.settings import Settings
from rl_robot.core.trials import OutOfStep, Trials
from rl_robot.runtime.actor import Actor, Job
from rl_robot.tasks.problem import Problem


class LocalActors:
    """Runs each job when it is collected. Trials need the `settings` and the `problem`."""

    def __init__(
        self,
        actor: Actor,
        replay: Replay,
        settings: Settings | None = None,
        problem: Problem | None = None,
    ) -> None:
        self._actor, self._replay, self._task = actor, replay, (settings, problem)
        self._runner = None

    def submit(self, job: Job | Trials) -> None:
        self._job = job

    def collect(self) -> list[Outcome]:
        if isinstance(self._job, Trials):
            from rl_robot.methods.search.runner import TrialRunner

            self._runner = self._runner or TrialRunner(*self._task)
            try:
                return self._runner.run(replace(self._job, snapshot=None))
            except OutOfStep:
                return self._runner.run(self._job)
        episodes = [self._actor.run(self._job, seed) for seed in self._job.seeds]
        if self._job.exploration:
            self._replay.add(episodes)
        return [episode.outcome for episode in episodes]
