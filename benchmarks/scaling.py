"""Measures what a generation of a search costs, and estimates from that where scaling stops.

python benchmarks/scaling.py [KEY=VALUE ...]

With `scale.address=HOST:PORT`, the cost of a message is Ray's. The table is a model, not a timing.
"""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.packing import Message, pack
from rl_robot.methods.trials import Trials
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.runtime.actor import Job, encode_job
from rl_robot.runtime.distribution import PARTS_EACH
from rl_robot.runtime.episode_messages import encode_results
from rl_robot.runtime.local import LocalActors
from rl_robot.runtime.settings import ScaleSettings
from rl_robot.runtime.trainer import Trainer
from rl_robot.runtime.workers import map_on_workers

POPULATION, SAMPLE, GENERATIONS, MESSAGES = 2000, 20, 4, 300
WORKERS = 1, 10, 30, 100, 300, 1000
BANDWIDTH = 125e6  # bytes/s at the trainer: gigabit Ethernet, assumed
WIDE = ["search.policy=network", "search.layers=[128, 128]"]
CASES = {
    "Ball-in-cup, compiled model": [],
    "Ball-in-cup, PyBullet": ["search.simulator=pybullet"],
    "Pendulum, linear": ["env=Pendulum-v1"],
    "Pendulum, 128 by 128": ["env=Pendulum-v1", *WIDE],
}


class Costs(NamedTuple):
    """CPU seconds, and bytes."""

    episode: float
    update: float  # which the trainer makes, and then every worker at once
    request_size: int
    answer_size: int  # for each episode

    def generation(self, workers: int, message: float) -> float:
        """The trainer sends one request after another, and the last worker then has its share."""
        sending = PARTS_EACH * workers * (message + self.request_size / BANDWIDTH)
        return 2 * self.update + sending + -(-POPULATION // workers) * self.episode


def cpu_time(function: Callable[[], object]) -> float:
    started = time.process_time()
    function()
    return time.process_time() - started


def measure(settings: Settings) -> Costs:
    """Only a sample of each generation is run. Its outcomes stand in for the others."""
    problem, replay = make_problem(settings), make_replay(settings)
    actors = LocalActors(settings, problem, replay)
    method, samples = Trainer(settings, problem, actors, replay).method, []
    with closing(actors):
        for _ in range(GENERATIONS):
            while not isinstance(trials := method.explore(), Trials):  # it fits its normaliser
                policy, exploration = trials
                actors.submit(Job(policy, [0], exploration))
                actors.collect()
                method.review(replay)
            update = cpu_time(partial(actors.run, trials.part(0, 0)))
            outcomes, _ = actors.run(trials.part(0, SAMPLE))
            episode = cpu_time(partial(actors.run, trials.part(0, SAMPLE))) / SAMPLE
            method.rank(outcomes * (POPULATION // SAMPLE))
            samples.append((episode, update))
    request = encode_job(replace(trials.part(0, 1), snapshot=None))
    answer: Message = encode_results(outcomes, [])
    episode, update = map(median, zip(*samples[1:], strict=True))
    return Costs(episode, update, len(pack(*request)), len(pack(*answer)) // SAMPLE)


def message_cost(scale: ScaleSettings, size: int) -> float:
    """The trainer's CPU seconds for one request and its answer."""
    results = map_on_workers("builtins:bytes", [bytes(size)] * (MESSAGES + 1), scale)
    next(results)  # the worker has started
    return cpu_time(lambda: [next(results) for _ in range(MESSAGES)]) / MESSAGES


def main(changes: list[str]) -> None:
    common = ["method=es", f"search.population={POPULATION}", "search.episodes=1", *changes]
    cases = {name: measure(load_settings([], common + own)) for name, own in CASES.items()}
    scale = load_settings([], [*common, "scale.workers=1"]).scale
    message = message_cost(scale, max(costs.request_size for costs in cases.values()))
    print(f"A message costs the trainer {1000 * message:.2f} ms. Speed-ups are estimates.\n")
    print("| Task | Episode, ms | Update, ms | Request, B | Answer, B |", end=" ")
    print(*WORKERS[1:], "Best at |", sep=" | ")
    print("|---" * (len(WORKERS) + 5) + "|")
    for name, costs in cases.items():
        seconds = partial(costs.generation, message=message)
        speed_ups = (f"{seconds(1) / seconds(workers):.1f}" for workers in WORKERS[1:])
        measured = f"{1000 * costs.episode:.2f}", f"{1000 * costs.update:.1f}", *costs[2:]
        best = min(range(1, WORKERS[-1] + 1), key=seconds)
        print(f"| {name}", *measured, *speed_ups, f"{best} |", sep=" | ")


if __name__ == "__main__":
    main(sys.argv[1:])
