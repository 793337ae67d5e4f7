"""The lectures' comparisons, each made by `rl_robot.compare`. It resumes."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import rl_robot
from rl_robot.cli.reports import show_comparison

Keys = dict[str, Any]

NEVER = 1e9  # a target that lets a run use its whole budget


class Task(NamedTuple):
    published: tuple[float, ...]  # ES's steps over TRPO's, from Salimans and others, 2017
    target: float
    trpo: tuple[int, int]  # the steps of a run, and between its evaluations
    es: tuple[int, int]


TASKS = {
    # 1,000 is the highest return, so a run that stops there loses nothing.
    "InvertedPendulum-v5": Task((0.28, 0.52, 0.78, 0.88), 1000, (100_000, 2000), (500_000, 2000)),
    "InvertedDoublePendulum-v5": Task(
        (0.46, 0.48, 0.49, 1.23), NEVER, (100_000, 4000), (500_000, 10_000)
    ),
    "Hopper-v5": Task((0.53, 3.64, 6.05, 6.94), NEVER, (60_000, 2000), (420_000, 10_000)),
}
DELAYS = 1, 10, 50
FAMILIES = {  # the steps of a run, and between its evaluations
    "guided": (40_000, 10_000),
    "sac": (100_000, 10_000),
    "dqn": (50_000, 10_000),
    "ppo": (100_000, 20_000),
    "es": (15_000_000, 1_000_000),  # on the compiled model
    "q-learning": (120_000, 20_000),
    "bc": (0, 10_000),
}
WITH_DEMOS = "sac", "bc"


def budget(method: str, steps: tuple[int, int], share: float) -> Keys:
    cap, interval = (round(share * each) for each in steps)
    return {"method": method, "training": {"steps": cap, "evaluation_interval": max(interval, 1)}}


def compare(options: argparse.Namespace, name: str, *settings: Keys, **plan: Any) -> Keys:
    print(f"\n== {name}\n", flush=True)
    plan["seeds"] = options.seeds or plan["seeds"]
    report = partial(print, file=sys.stderr)
    summary = rl_robot.compare(options.out / name, *settings, report=report, **plan)
    show_comparison(summary)
    return summary


def es_and_trpo(options: argparse.Namespace, name: str, env: str, **plan: Any) -> Keys:
    task = TASKS[env]
    runs = {each: budget(each, getattr(task, each), options.share) for each in ("trpo", "es")}
    settings = {"training": {"evaluation_episodes": 5, "target_return": task.target}}
    return compare(options, name, settings, env=env, runs=runs, seeds=3, episodes=20, **plan)


def ratios(options: argparse.Namespace) -> None:
    lines = ["| ES over TRPO (published) | 25% | 50% | 75% | 100% |", "|---" * 5 + "|"]
    for env, task in TASKS.items():
        variants = es_and_trpo(options, env, env)["variants"]
        milestones = next((each["milestones"] for each in variants if each["name"] == "es"), [])
        ours = ["never" if each["ratio"] is None else f"{each['ratio']:.2f}" for each in milestones]
        pairs = zip(ours or ["-"] * 4, task.published, strict=True)
        lines.append(f"| {env} | {' | '.join(f'{our} ({their:.2f})' for our, their in pairs)} |")
    print("", *lines, sep="\n")


def delays(options: argparse.Namespace) -> None:
    vary, reference = {"gym.reward_delay": DELAYS}, "trpo gym.reward_delay=1"
    es_and_trpo(options, "delays", "InvertedPendulum-v5", vary=vary, reference=reference)


def families(options: argparse.Namespace) -> None:
    demos = options.out / "demos"
    if not demos.exists():
        made = rl_robot.generate_demos(demos.with_name("demos.partial"), episodes=50)
        Path(made["out"]).rename(demos)
    runs = {
        method: budget(method, steps, options.share)
        | ({"demos": demos, "imitation.widened_episodes": 0} if method in WITH_DEMOS else {})
        for method, steps in FAMILIES.items()
    }
    compare(options, "families", runs=runs, seeds=2, reference="sac")


def main() -> None:
    parts = {part.__name__: part for part in (ratios, delays, families)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the comparisons")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--share", type=float, default=1.0, help="multiplies each step budget")
    parser.add_argument("--seeds", type=int, help="default: 3, and 2 for families")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
