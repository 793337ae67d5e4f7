"""Actor and replay buffer in the trainer's own process."""

from rl_robot.core.experience import Outcome, Replay
from rl_robot.runtime.actor import Actor, Job


class LocalActors:
    """Runs each job when it is collected."""

    def __init__(self, actor: Actor, replay: Replay) -> None:
        self._actor, self._replay = actor, replay

    def submit(self, job: Job) -> None:
        self._job = job

    def collect(self) -> list[Outcome]:
        episodes = [self._actor.run(self._job, seed) for seed in self._job.seeds]
        if self._job.exploration:
            self._replay.add(episodes)
        return [episode.outcome for episode in episodes]
