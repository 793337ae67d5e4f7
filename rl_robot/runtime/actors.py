"""Opens the actors that a run's settings ask for."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from rl_robot.core.experience import Replay
from rl_robot.core.settings import Settings
from rl_robot.runtime.actor import Actor, Actors
from rl_robot.runtime.local import LocalActors
from rl_robot.tasks.problem import Problem


@contextmanager
def open_actors(settings: Settings, problem: Problem, replay: Replay) -> Iterator[Actors]:
    with closing(problem.make_environment()) as environment:
        yield LocalActors(Actor(environment), replay, settings, problem)
