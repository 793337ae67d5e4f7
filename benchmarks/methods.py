"""The lectures' methods on standard tasks, beside SB3 and SBX. Run it on one core. It resumes."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ball_in_cup import HERE, RL_ROBOT, Result, Runs, run_parts
from gym_peer import LIBRARIES

SEEDS = 10, 11, 12  # which nothing was tuned on
PEER_PATIENCE = 3  # times our own time


class Row(NamedTuple):
    task: str
    method: str
    steps: int
    target: float | None = None  # where the task's own threshold is not meant
    changes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return " ".join((self.task.replace("/", "-"), self.method, str(self.steps), *self.changes))


BLIND = ("gym.hidden=[1,3]",)
PARTS = {
    "thresholds": [
        *(
            Row("Pendulum-v1", name, 20_000, -180)
            for name in ("ddpg", "td3", "sac", "d4pg", "value-flow")
        ),
        *(Row("Pendulum-v1", name, 200_000, -200) for name in ("trpo", "ppo")),
        *(
            Row("CartPole-v1", name, 300_000, 475)
            for name in ("dqn", "rainbow", "reinforce", "a2c")
        ),
    ],
    "memory": [Row("CartPole-v1", name, 300_000, changes=BLIND) for name in ("drqn", "dqn")],
    "noise": [
        Row("MountainCarContinuous-v0", "td3", 100_000, changes=(f"learner.exploration={name}",))
        for name in ("pink", "parameter", "gaussian")
    ],
    "dm-control": [Row("dm_control/ball_in_cup-catch-v0", "td3", 25_000)],
    "untuned": [
        *(
            Row("Acrobot-v1", name, 100_000)
            for name in ("dqn", "rainbow", "a2c", "reinforce", "ppo")
        ),
        *(Row("InvertedPendulum-v5", name, 30_000) for name in ("ddpg", "td3", "sac", "d4pg")),
        *(Row("InvertedPendulum-v5", name, 200_000) for name in ("trpo", "ppo")),
        *(Row("Reacher-v5", name, 30_000) for name in ("td3", "sac")),
        *(Row("Reacher-v5", name, 200_000) for name in ("trpo", "ppo")),
    ],
}


def timed(command: list[str], limit: float | None = None) -> tuple[Result | None, float]:
    """The JSON output, or None, and the whole process's CPU time, which other load spares."""

    def set_limit() -> None:
        if limit:
            resource.setrlimit(resource.RLIMIT_CPU, (int(limit) + 1,) * 2)

    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=set_limit) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return json.loads(output) if output else None, usage.ru_utime + usage.ru_stime


def ours(row: Row, seed: int) -> Result:
    changes = row.changes + ((f"training.target_return={row.target}",) if row.target else ())
    options = [
        f"--env={row.task}",
        f"--method={row.method}",
        f"--steps={row.steps}",
        f"--seed={seed}",
    ]
    with tempfile.TemporaryDirectory() as run:
        sets = (f"--set={each}" for each in changes)
        summary, seconds = timed([*RL_ROBOT, "train", *options, *sets, f"--out={run}", "--json"])
        score = timed([*RL_ROBOT, "evaluate", run, f"--seed={seed}", "--json"])[0]
    result = {"return": score["mean_return"], "steps": summary["steps"], "seconds": seconds}
    peers = [name for name, methods in LIBRARIES.items() if row.target and row.method in methods]
    for library in peers:  # straight after ours, so that a drift of the machine affects both
        values = {
            "library": library,
            "method": row.method,
            "task": row.task,
            "target": row.target,
            "seed": seed,
        }
        command = [
            sys.executable,
            str(HERE / "gym_peer.py"),
            *(f"--{k}={v}" for k, v in values.items()),
        ]
        passed, theirs = timed(command, PEER_PATIENCE * seconds)
        result[library] = {"has_passed": bool(passed), "seconds": theirs}
    return result


def runs(part: str) -> Runs:
    for row in PARTS[part]:
        for seed in SEEDS[: 1 if part == "untuned" else None]:
            yield row.name, seed, partial(ours, row, seed)


def time_ratio(result: Result, library: str) -> str:
    peer = result[library]
    return f"{'' if peer['has_passed'] else '>'}{peer['seconds'] / result['seconds']:.1f}"


def print_table(folder: Path) -> None:
    results = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
    print("| Run | Returns | Steps | Seconds | SB3 over ours | SBX over ours |")
    for row in (row for rows in PARTS.values() for row in rows):
        if found := [each for each in results if each["row"] == row.name]:
            cells = [row.name, ", ".join(f"{each['return']:.4g}" for each in found)]
            cells += [
                f"{statistics.median(each[key] for each in found):,.{digits}f}"
                for key, digits in (("steps", 0), ("seconds", 1))
            ]
            for library in (name for name in LIBRARIES if name in found[0]):
                ratios = (time_ratio(each, library) for each in found)
                cells.append(f"{library} {', '.join(ratios)}")
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    run_parts(__doc__, "methods", list(PARTS), runs, print_table)
