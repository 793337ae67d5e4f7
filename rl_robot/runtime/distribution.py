"""Actors in other processes: a job in parts, and the parts' results in the order of its seeds."""

from collections.abc import Callable
from dataclasses import replace

from rl_robot.core.packing import Message
from rl_robot.methods.trials import Trials
from rl_robot.replay.experience import Outcome
from rl_robot.runtime.actor import Job, encode_job
from rl_robot.runtime.dispatch import Dispatcher, Work
from rl_robot.runtime.episode_messages import encode_results, outcomes_in
from rl_robot.runtime.local import JobRunner

Store = Callable[[list[Message]], None]  # puts the episodes of these answers into the replay

PARTS_EACH = 2  # so that a fast machine can take over from a slow one


class DistributedActors:
    """With `here`, this process takes a share of each job that it would otherwise wait for."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        store: Store,
        *,
        overlap: bool,
        here: JobRunner | None = None,
    ) -> None:
        self._dispatcher, self._store, self._overlap, self._here = dispatcher, store, overlap, here

    def submit(self, job: Job | Trials) -> None:
        def request(part: range, is_out_of_step: bool) -> Message:
            share = job.part(part.start, part.stop)
            if isinstance(share, Trials) and not is_out_of_step:
                share = replace(share, snapshot=None)
            return encode_job(share)

        def do_here(part: range) -> Message:
            assert self._here
            return encode_results(*self._here.run(job.part(part.start, part.stop)))

        self._is_stored = isinstance(job, Job) and job.exploration is not None
        # Nothing is handed out while this process learns or acts, so then all must go at once.
        is_learning = self._overlap and self._is_stored
        work = Work(
            len(job.seeds),
            request,
            parts_each=1 if is_learning or self._here else PARTS_EACH,
            concerns_all=isinstance(job, Trials),
            do_here=do_here if self._here else None,
            comes_late=is_learning,
        )
        self._dispatcher.begin(work)

    def collect(self) -> list[Outcome]:
        answers = self._dispatcher.answers_in_order()
        if self._is_stored:
            self._store(answers)
        return outcomes_in(answers)
