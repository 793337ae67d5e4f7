"""One variant with one seed: the piece of a comparison that a worker does."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from rl_robot.config.assignments import as_assignments
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.files import read_json, write_atomically
from rl_robot.core.seeds import unseen_seeds
from rl_robot.policies.policy_file import read_policy
from rl_robot.problems.problem import Problem
from rl_robot.reports.tables import Result
from rl_robot.reports.variants import Variant
from rl_robot.runtime.actor import Actor
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.evaluator import evaluate
from rl_robot.runtime.run import train_here
from rl_robot.runtime.run_folder import (
    CONFIG,
    RunRequest,
    has_learned_nothing,
    read_curve,
    read_summary,
    with_success_rate,
)

FORMAT_VERSION = 1
PLAN_FILE = "comparison.json"
UNFINISHED = None, "running", "stopped"
CHANCE_EPISODES = 20
MOST_STARTS = 2  # a run that kills a third worker would end the whole comparison


class Entry(BaseModel):
    name: str
    seed: int
    settings: dict[str, Any]
    folder: Path  # of the run
    episodes: int  # of its test

    @classmethod
    def of(cls, variant: Variant, index: int, out: Path, episodes: int) -> Self:
        seed = variant.settings.seed + index
        settings = variant.settings.model_dump(mode="json") | {"scale": {"workers": 1}}
        return cls(
            name=variant.name,
            seed=seed,
            settings=settings | {"seed": seed},
            folder=out.absolute() / variant.folder_name / f"seed-{seed}",
            episodes=episodes,
        )

    @property
    def test_file(self) -> Path:
        return self.folder / "test.json"

    @property
    def tally_file(self) -> Path:
        """Holds a byte for each worker that this command has started on the run."""
        return self.folder.parents[1] / f".{self.folder.parent.name}.{self.seed}.starts"

    def is_tested(self) -> bool:
        return self.test_file.exists()

    def result(self) -> Result:
        """The run's cost and `curve`, its `test`, and the score of random actions as `chance`."""
        test = read_json(self.test_file, FORMAT_VERSION, {"test": dict, "chance": dict})
        summary, curve = read_summary(self.folder), read_curve(self.folder)
        if not summary:
            raise InputError(f"{self.folder}: it has no run.json. Delete it to train it again.")
        cost = {key: summary[key] for key in ("status", "steps", "seconds")}
        cost["cpu_seconds"] = curve[-1].get("cpu_seconds") if curve else None
        scores = {name: with_success_rate(test[name]) for name in ("test", "chance")}
        return {"seed": self.seed, "run": str(self.folder)} | cost | scores | {"curve": curve}


def run_entry(payload: bytes) -> bytes:
    """Train an `Entry` to its end and test it. Returns why that failed, or nothing."""
    entry = Entry.model_validate_json(payload)
    try:
        if not (entry.folder.parents[1] / PLAN_FILE).exists():
            raise InputError("--out: a worker cannot see it. Name a folder that all hosts share.")
        _count_start(entry)
        _train(entry)
        _test(entry)
    except (InputError, LearningError) as error:
        return str(error).encode()
    except Exception as error:  # whatever one run does, the others go on
        return f"{type(error).__name__}: {error}".encode()
    return b""


def _count_start(entry: Entry) -> None:
    with entry.tally_file.open("ab") as tally:
        if tally.tell() >= MOST_STARTS:
            raise LearningError(f"{MOST_STARTS} workers died on it. It may crash, or lack memory.")
        tally.write(b".")


def _train(entry: Entry) -> None:
    if not (entry.folder / CONFIG).exists() or has_learned_nothing(entry.folder):
        request = RunRequest([], as_assignments(entry.settings), out=entry.folder)
    elif read_summary(entry.folder).get("status") in UNFINISHED:
        request = RunRequest([], [], resume=entry.folder)
    else:
        return
    train_here(request, request.settings())


def _test(entry: Entry) -> None:
    policy, problem, _ = read_policy(entry.folder)
    content = {
        "format_version": FORMAT_VERSION,
        "test": evaluate(policy, problem, entry.episodes, entry.seed).figures(problem),
        "chance": _chance(problem, entry.seed),
    }
    write_atomically(entry.test_file, json.dumps(content, indent=2).encode())


def _chance(problem: Problem, seed: int) -> dict[str, float]:
    """The score of uniformly random actions, from which learning progress is counted."""
    random = np.random.default_rng(seed)

    def act(_: Array) -> Array:
        if problem.action_count:
            return random.integers(problem.action_count, size=1)
        return random.uniform(-1, 1, problem.action_size)

    with closing(problem.make_environment()) as environment:
        actor, seeds = Actor(environment), unseen_seeds(seed, CHANCE_EPISODES)
        score = Score.of([actor.play(act, each).outcome for each in seeds])
    return score.figures(problem)
