"""Test a policy on episodes that no training run has seen, on more cores where that pays."""

import pkgutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.packing import Message
from rl_robot.core.seeds import unseen_seeds
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.policies.interface import Policy
from rl_robot.policies.kinds import KINDS
from rl_robot.problems.factory import described_problem
from rl_robot.problems.problem import Environment, Problem
from rl_robot.replay.experience import Outcome
from rl_robot.runtime.actor import Actor
from rl_robot.runtime.dispatch import Work
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.rpc import Handler, location_of
from rl_robot.runtime.settings import ScaleSettings
from rl_robot.runtime.workers import Workers

Probe = Callable[[Policy, Environment, int], Sequence[float]]  # an episode's figures, by its seed
PARTS_EACH = 8


class Evaluation(NamedTuple):
    problem: Problem
    episodes: int


def outcome_of(policy: Policy, environment: Environment, seed: int) -> Outcome:
    return Actor(environment).play(policy.start(), seed).outcome


def evaluate(
    policy: Policy, problem: Problem, episodes: int, seed: int, workers: int | None = None
) -> Score:
    return score_of(
        probe_episodes(policy, [Evaluation(problem, episodes)], seed, outcome_of, workers)[0]
    )


def score_of(figures: Array) -> Score:
    """Of rows that begin with an `Outcome`."""
    return Score.of([Outcome(*row) for row in figures[:, : len(Outcome._fields)].tolist()])


def probe_episodes(
    policy: Policy,
    evaluations: Sequence[Evaluation],
    seed: int,
    probe: Probe,
    workers: int | None = None,
) -> list[Array]:
    """For each evaluation, the probe's (episodes, figures). It must be a module's own function.

    It uses at most `workers` processes, this one included. The default is one for each core.
    """
    ends = np.cumsum([each.episodes for each in evaluations])
    descriptions = [(tuple(each.problem.description()), each.episodes) for each in evaluations]
    arguments = {"evaluations": descriptions, "seed": seed, "probe": location_of(probe)}

    def request(part: range, _: bool) -> Message:
        return encode_state({"policy": policy}).plus(part=(part.start, part.stop))

    with (
        closing(_Evaluator(evaluations, seed, probe)) as evaluator,
        closing(Workers(ScaleSettings(workers=workers), _open, **arguments)) as others,
    ):
        here = partial(evaluator.run, policy)
        others.begin(Work(int(ends[-1]), request, PARTS_EACH, do_here=here, most_here=1))
        figures = [answer.arrays["figures"] for answer in others.answers_in_order()]
    return np.split(np.vstack(figures), ends[:-1])


class _Evaluator:
    """Runs any episodes of the evaluations, which are numbered through."""

    def __init__(self, evaluations: Sequence[Evaluation], seed: int, probe: Probe) -> None:
        self._episodes = [
            (problem, each) for problem, count in evaluations for each in unseen_seeds(seed, count)
        ]
        self._probe, self._open = probe, ExitStack()
        self._problem: Problem | None = None

    def run(self, policy: Policy, part: range) -> Message:
        rows = []
        for problem, seed in self._episodes[part.start : part.stop]:
            if problem is not self._problem:
                self.close()
                self._problem = problem
                self._environment = self._open.enter_context(closing(problem.make_environment()))
            rows.append(self._probe(policy, self._environment, seed))
        return Message({}, {"figures": np.array(rows, float)})

    def handle(self, request: Message) -> Message:
        return self.run(decode_state(request, KINDS)["policy"], range(*request.header["part"]))

    def close(self) -> None:
        self._open.close()


def _open(evaluations: list[tuple[Any, int]], seed: int, probe: str) -> Handler:
    """A worker's side."""
    own = [Evaluation(described_problem(Message(*each)), count) for each, count in evaluations]
    return _Evaluator(own, seed, pkgutil.resolve_name(probe)).handle
