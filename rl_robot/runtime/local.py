"""Runs jobs and trials in this process, be it the trainer's, a worker's or an actor node's."""

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.packing import Header, Message
from rl_robot.methods.search.runner import TrialRunner
from rl_robot.methods.trials import OutOfStep, Trials
from rl_robot.problems.factory import make_problem
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Episode, Outcome, Replay
from rl_robot.runtime.actor import Actor, Job, decode_job
from rl_robot.runtime.episode_messages import encode_results
from rl_robot.runtime.rpc import Handler


class JobRunner:
    def __init__(
        self, settings: Settings, problem: Problem, render_mode: str | None = None
    ) -> None:
        self._settings, self._problem = settings, problem
        self._actor = Actor(problem.make_environment(render_mode))
        self._trials: TrialRunner | None = None

    def run(self, job: Job | Trials) -> tuple[list[Outcome], list[Episode]]:
        """Every outcome, and the episodes that are to be stored."""
        if isinstance(job, Trials):
            self._trials = self._trials or TrialRunner(self._settings, self._problem)
            return self._trials.run(job), []
        episodes = [self._actor.run(job, seed) for seed in job.seeds]
        return [episode.outcome for episode in episodes], episodes if job.exploration else []

    def handle(self, request: Message) -> Message:
        try:
            return encode_results(*self.run(decode_job(request)))
        except OutOfStep:
            return Message({"is_out_of_step": True}, {})

    def close(self) -> None:
        self._actor.environment.close()
        if self._trials:
            self._trials.close()


def worker_for(settings: Header) -> Handler:
    """What a worker process opens."""
    chosen = validate(Settings, settings)
    return JobRunner(chosen, make_problem(chosen)).handle


class LocalActors(JobRunner):
    """Runs each job when it is collected."""

    def __init__(self, settings: Settings, problem: Problem, replay: Replay) -> None:
        super().__init__(settings, problem)
        self._replay = replay

    def submit(self, job: Job | Trials) -> None:
        self._job = job

    def collect(self) -> list[Outcome]:
        outcomes, episodes = self.run(self._job)
        if episodes:
            self._replay.add(episodes)
        return outcomes
