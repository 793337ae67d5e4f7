"""Runs jobs and trials in this process, be it the trainer's, a worker's or an actor node's."""

from typing import TYPE_CHECKING

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.packing import Header, Message
from rl_robot.methods.trials import OutOfStep, Trials
from rl_robot.problems.factory import make_problem
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Episode, Outcome, Replay
from rl_robot.runtime.actor import Actor, Job
from rl_robot.runtime.episode_messages import encode_results
from rl_robot.runtime.job_messages import decode_job
from rl_robot.runtime.rpc import Handler

if TYPE_CHECKING:
    from rl_robot.methods.search.runner import TrialRunner


class Performer:
    """Only trials need the `settings` and the `problem`."""

    def __init__(
        self, actor: Actor, settings: Settings | None = None, problem: Problem | None = None
    ) -> None:
        self._actor, self._settings, self._problem = actor, settings, problem
        self._runner: TrialRunner | None = None

    @classmethod
    def of(
        cls, settings: Settings, problem: Problem, render_mode: str | None = None
    ) -> "Performer":
        return cls(Actor(problem.make_environment(render_mode)), settings, problem)

    def run(self, job: Job | Trials) -> tuple[list[Outcome], list[Episode]]:
        """Every outcome, and the episodes that are to be stored."""
        if isinstance(job, Trials):
            return self._trial_runner().run(job), []
        episodes = [self._actor.run(job, seed) for seed in job.seeds]
        return [episode.outcome for episode in episodes], episodes if job.exploration else []

    def handle(self, request: Message) -> Message:
        try:
            return encode_results(*self.run(decode_job(request)))
        except OutOfStep:
            return Message({"is_out_of_step": True}, {})

    def close(self) -> None:
        self._actor.environment.close()
        if self._runner:
            self._runner.close()

    def _trial_runner(self) -> "TrialRunner":
        if self._runner is None:
            from rl_robot.methods.search.runner import TrialRunner

            assert self._settings
            assert self._problem
            self._runner = TrialRunner(self._settings, self._problem)
        return self._runner


def worker_for(settings: Header) -> Handler:
    """What a worker process opens."""
    chosen = validate(Settings, settings)
    return Performer.of(chosen, make_problem(chosen)).handle


class LocalActors:
    """Runs each job when it is collected."""

    def __init__(
        self,
        actor: Actor,
        replay: Replay,
        settings: Settings | None = None,
        problem: Problem | None = None,
    ) -> None:
        self.performer, self._replay = Performer(actor, settings, problem), replay

    def submit(self, job: Job | Trials) -> None:
        self._job = job

    def collect(self) -> list[Outcome]:
        outcomes, episodes = self.performer.run(self._job)
        if episodes:
            self._replay.add(episodes)
        return outcomes
