"""Opens the actors that a run's settings ask for: this process, others beside it, or a cluster."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.methods.trials import Trials
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Outcome, Replay
from rl_robot.runtime.actor import Actor, Actors, Job
from rl_robot.runtime.dispatch import Dispatcher
from rl_robot.runtime.distribution import SpreadActors, is_stored, storing_in
from rl_robot.runtime.local import LocalActors, worker_for
from rl_robot.runtime.process_pool import ProcessPool
from rl_robot.runtime.rpc import WorkerError, location_of, opening
from rl_robot.runtime.workers import most_workers, open_pool, usable

WORTH_STARTING = 4.0  # s of work that could have been shared; a worker takes about 1 s to start
WORTH_A_MESSAGE = 0.003  # s of work for each process, below which sharing costs more than it saves


@contextmanager
def open_actors(settings: Settings, problem: Problem, replay: Replay) -> Iterator[Actors]:
    """Other processes make their own problem from the settings."""
    scale = usable(settings.scale)
    first_request = opening(location_of(worker_for), settings=settings.model_dump(mode="json"))
    with closing(open_pool(scale, first_request)) as pool:
        if isinstance(pool, ProcessPool):
            alone = LocalActors(Actor(problem.make_environment()), replay, settings, problem)
            with closing(alone.performer):
                yield _OnThisMachine(settings, pool, alone, replay)
        else:
            pool.grow(most_workers(scale))
            dispatcher = Dispatcher(pool, scale.patience)
            yield SpreadActors(dispatcher, storing_in(replay), overlap=settings.training.overlap)


class _OnThisMachine:
    """Works alone until workers are ready. Unless their number is fixed, they must earn a start."""

    def __init__(
        self, settings: Settings, pool: ProcessPool, alone: LocalActors, replay: Replay
    ) -> None:
        scale, self._overlap = usable(settings.scale), settings.training.overlap
        self._pool, self._dispatcher = pool, Dispatcher(pool, scale.patience)
        self._alone = alone
        self._together = SpreadActors(
            self._dispatcher, storing_in(replay), overlap=self._overlap, here=alone.performer
        )
        self._is_fixed, self._most = scale.workers is not None, most_workers(scale) - 1
        self._step_cost = self._shareable = self._episode_cost = 0.0  # s
        if self._is_fixed:
            pool.grow(self._most)

    def submit(self, job: Job | Trials) -> None:
        self._size = len(job.seeds)
        # While this process learns, all of a job can go to others.
        helpers = self._size if self._overlap and is_stored(job) else self._size - 1
        self._helpers = min(helpers, int(self._size * self._episode_cost / WORTH_A_MESSAGE) - 1)
        if self._shareable > WORTH_STARTING:
            self._pool.grow(min(self._helpers, self._most))
        is_shared = self._has_workers() and (self._is_fixed or self._helpers > 0)
        self._chosen: Actors = self._together if is_shared else self._alone
        self._chosen.submit(job)

    def collect(self) -> list[Outcome]:
        started = time.thread_time()
        outcomes = self._chosen.collect()
        spent, steps = time.thread_time() - started, sum(outcome.steps for outcome in outcomes)
        if self._chosen is self._alone:
            self._step_cost = spent / max(steps, 1)
            if self._helpers > 0:  # one slow job says little, since it may have compiled kernels
                self._shareable += min(spent, WORTH_STARTING / 2)
        self._episode_cost = self._step_cost * steps / max(self._size, 1)
        return outcomes

    def _has_workers(self) -> bool:
        try:
            return self._dispatcher.count_workers() > 0
        except (InputError, WorkerError):
            if self._is_fixed:
                raise
            # Such as a task that only the user's script has registered. Nobody asked for workers.
            self._pool.close()
            self._dispatcher, self._most = Dispatcher(self._pool, 0.0), 0
            return False
