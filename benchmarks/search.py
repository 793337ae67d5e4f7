"""Gradient-free search: what it learns, and how fast it runs. Run it on one core. It resumes."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np
from ball_in_cup import RL_ROBOT, Result, Runs, run_parts
from methods import timed

from rl_robot.config.settings import Settings
from rl_robot.methods.search.method import SearchMethod
from rl_robot.methods.search.runner import TrialRunner
from rl_robot.methods.trials import Trials
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Outcome
from rl_robot.runtime.actor import Actor, Job

FIRST_SEED = 10  # nothing was tuned on these
BASELINE_STEPS = 10_000_000  # for `ga` and `random-search`
SPAN = 1.5  # s of CPU time, for each rate
POPULATION = 32
RACE_TASKS = "Pendulum-v1", "Reacher-v5"  # their episodes have one length, whatever the policy


def catches(method: str, seed: int, *options: str) -> Result:
    with tempfile.TemporaryDirectory() as run:
        options += (f"--method={method}", f"--seed={seed}", "--set=training.gif=false")
        summary, seconds = timed([*RL_ROBOT, "train", *options, f"--out={run}", "--json"])
        score = timed([*RL_ROBOT, "evaluate", run, "--episodes=200", f"--seed={seed}", "--json"])[0]
    figures = {name: score[name] for name in ("catch_rate", "limit_violations")}
    return figures | {"steps": summary["steps"], "seconds": seconds}


def rate(work: Callable[[], float]) -> float:
    """What `work` counts, for each second of CPU time. The first call warms up."""
    work()
    count, started = 0.0, time.process_time()
    while (spent := time.process_time() - started) < SPAN:
        count += work()
    return count / spent


def our_rate(settings: Settings, count: Callable[[list[Outcome]], float]) -> float:
    """The time includes the updates of both copies of the search, and the normaliser's rounds."""
    problem, replay = make_problem(settings), make_replay(settings)
    method = SearchMethod(settings, problem, np.random.default_rng(settings.seed))

    def generation() -> float:
        while not isinstance(trials := method.explore(), Trials):
            replay.add([Actor(environment).run(Job(trials[0], []), settings.seed)])
            method.review(replay)
        outcomes = runner.run(trials)
        method.rank(outcomes)
        return count(outcomes)

    with (
        closing(TrialRunner(settings, problem)) as runner,
        problem.make_environment() as environment,
    ):
        return rate(generation)


def model_rates(seed: int) -> Result:
    """Control steps a second, beside those that PyBullet's physics alone allows."""
    import pybullet

    settings = Settings(method="es", seed=seed)
    ours = our_rate(settings, lambda outcomes: sum(outcome.steps for outcome in outcomes))
    with make_problem(settings).make_environment() as environment:

        def physics_steps() -> int:
            environment.reset(seed=seed)
            client = environment.world.client
            return len([pybullet.stepSimulation(client) for _ in range(1000)])

        bare = rate(physics_steps)
    return {"ours": ours, "over 10 substeps": 10 * ours / bare, "over 5 substeps": 5 * ours / bare}


def bare_rate(task: str) -> float:
    environment = gymnasium.make(task, disable_env_checker=True)
    action = np.zeros_like(environment.action_space.low)

    def episode() -> int:
        environment.reset()
        while not environment.step(action)[3]:
            pass
        return 1

    return rate(episode)


def ars_rate(task: str) -> float:
    from sb3_contrib import ARS

    model = ARS("LinearPolicy", task, n_delta=POPULATION // 2, device="cpu")

    def generation() -> int:
        model.learn(1, reset_num_timesteps=False)
        return POPULATION

    return rate(generation)


def evotorch_rate(task: str) -> float:
    from evotorch.algorithms import PGPE
    from evotorch.neuroevolution import GymNE

    problem = GymNE(task, "Linear(obs_length, act_length)", observation_normalization=True)
    rates = {"center_learning_rate": 0.05, "stdev_learning_rate": 0.1}
    searcher = PGPE(problem, popsize=POPULATION, stdev_init=0.1, **rates)

    def generation() -> int:
        searcher.step()
        return POPULATION

    return rate(generation)


def gym_rates(task: str, seed: int) -> Result:
    """Episodes a second with a linear policy. EvoTorch takes part if it is installed."""
    search = {"policy": "linear", "population": POPULATION}
    ours = our_rate(Settings(method="es", env=task, seed=seed, search=search), len)
    others = {"bare": bare_rate, "ARS": ars_rate}
    if find_spec("evotorch"):
        others["EvoTorch"] = evotorch_rate
    return {"ours": ours} | {f"over {name}": ours / each(task) for name, each in others.items()}


def runs(part: str) -> Runs:
    seeds = range(FIRST_SEED, FIRST_SEED + (5 if part == "learning" else 3))
    for seed in seeds:
        if part == "learning":
            yield from ((name, seed, partial(catches, name, seed)) for name in ("es", "cma-es"))
        elif part == "baselines":
            for name in ("ga", "random-search"):
                yield name, seed, partial(catches, name, seed, f"--steps={BASELINE_STEPS}")
        else:
            yield "model rate", seed, partial(model_rates, seed)
            yield from ((task, seed, partial(gym_rates, task, seed)) for task in RACE_TASKS)


def print_table(folder: Path) -> None:
    rows: dict[tuple[str, str], list[float]] = {}
    for path in sorted(folder.glob("*.json")):
        result = json.loads(path.read_text())
        for figure in sorted(result.keys() - {"row", "cores", "seed"}):
            rows.setdefault((result["row"], figure), []).append(result[figure])
    print("| Run | Figure | By seed | Mean |")
    for (row, figure), values in rows.items():
        each = ", ".join(f"{value:.3g}" for value in values)
        print(f"| {row} | {figure} | {each} | {statistics.mean(values):.3g} |")


if __name__ == "__main__":
    run_parts(__doc__, "search", ["rates", "learning", "baselines"], runs, print_table)
