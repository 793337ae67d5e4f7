"""Measure the figures of docs/results.md. Each finished run is saved, and not repeated.

It uses the cores that it is given, so run it under `taskset` to choose them. The part `ros` is
left out unless a workspace is sourced.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
RL_ROBOT = (sys.executable, "-m", "rl_robot")
TEST_EPISODES = 200
WRONG_STRING = 0.26  # m, in the planner's model; the rig's is 0.40
PEERS = ("sbx-sac-guided", "sbx-sac", "sb3-sac", "sb3-ppo")

Result = dict[str, Any]
Runs = Iterator[tuple[str, int, Callable[[], Result]]]  # row, seed, measurement


def timed(command: list[str], folder: Path, environment: dict[str, str] | None = None) -> Result:
    """Run a training command whole, then score its policy on episodes that it has not seen."""
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=sys.stderr, env=os.environ | (environment or {}))
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    summary = json.loads((folder / "run.json").read_text())
    evaluate = [*RL_ROBOT, "evaluate", str(folder), f"--episodes={TEST_EPISODES}", "--json"]
    return json.loads(subprocess.check_output([*evaluate, f"--seed={summary['seed']}"])) | {
        "seconds": seconds,
        "megabytes": usage.ru_maxrss / 1024,
        "pybullet_steps": summary["steps"] + summary["evaluation_steps"],
        "learning_steps": summary["steps"],
        "exit_status": os.waitstatus_to_exitcode(status),
    }


def train(seed: int, *assignments: str, config: str = "", is_first_run: bool = False) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        command = [*RL_ROBOT, "train", f"--seed={seed}", f"--out={folder}"]
        command += [f"--config={HERE.parent}/config/{config}.yaml"] if config else []
        environment = {"NUMBA_CACHE_DIR": f"{scratch}/cache"} if is_first_run else {}
        return timed([*command, *(f"--set={each}" for each in assignments)], folder, environment)


def launch(seed: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        command = ["ros2", "launch", "rl_robot", "train.launch.py", f"seed:={seed}"]
        return timed([*command, f"out:={scratch}"], Path(scratch))


def peer(name: str, seed: int, *options: str) -> Result:
    command = [sys.executable, str(HERE / "peer.py"), name, f"--seed={seed}", *options]
    return json.loads(subprocess.check_output(command))


def reference_runs() -> Runs:
    yield from (("reference", seed, partial(train, seed)) for seed in range(10))


def variant_runs() -> Runs:
    for name, seeds in {"bare_cup": 5, "tight_cup": 5, "table_tennis_ball": 3}.items():
        yield from ((name, seed, partial(train, seed, config=name)) for seed in range(seeds))


def string_runs() -> Runs:
    for length in (0.3, 0.5):
        for seed in range(3):
            yield (
                f"string {length:.2f} m",
                seed,
                partial(train, seed, f"rig.string_length={length}"),
            )


def arm_runs() -> Runs:
    for arm in ("fr3", "ur5e", "iiwa14"):
        urdf = Path(os.environ.get("MAKERS_URDFS", HERE), f"{arm}.urdf")
        changes = [f"rig.arm={arm}"] + [f"rig.arm.urdf={urdf}"] * urdf.exists()
        row = arm + ", maker's URDF" * urdf.exists()
        yield from ((row, seed, partial(train, seed, *changes)) for seed in range(3))


def first_run() -> Runs:
    yield "first run, compiling", 0, partial(train, 0, is_first_run=True)


def critic_runs() -> Runs:
    wrong = f"guided.model_string_length={WRONG_STRING}"
    for seed in range(3):
        yield "wrong model, with the critic", seed, partial(train, seed, wrong)
    for seed in range(3):
        off = "guided.critic_gradients=false"
        yield "wrong model, without it", seed, partial(train, seed, wrong, off)


def ros_runs() -> Runs:
    # In turns, so that a drift of the machine's speed affects both.
    for seed in range(5 if shutil.which("ros2") else 0):
        yield "ros2 launch", seed, partial(launch, seed)
        yield "one process, in turns with it", seed, partial(train, seed)


def peer_runs(name: str) -> Runs:
    if name.endswith("guided"):
        return ((name, seed, partial(peer, name, seed)) for seed in range(3))
    return on_one_core(iter([(name, 0, partial(peer, name, 0))]))  # these never get there


def on_one_core(runs: Runs) -> Runs:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield from runs
    os.sched_setaffinity(0, cores)


PARTS: dict[str, Callable[[], Runs]] = {
    "reference": reference_runs,
    "one-core": lambda: on_one_core(reference_runs()),
    "variants": variant_runs,
    "strings": string_runs,
    "arms": arm_runs,
    "first-run": first_run,
    "critic": critic_runs,
    "ros": ros_runs,
    **{name: partial(peer_runs, name) for name in PEERS},
}


def measure(parts: list[Runs], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:  # fills the cache of compiled kernels
        subprocess.run([*RL_ROBOT, "train", f"--out={scratch}"], check=True, stdout=sys.stderr)
    for part in parts:
        for row, seed, measurement in part:
            cores = len(os.sched_getaffinity(0))
            path = folder / f"{row}, {cores} cores, seed {seed}.json"
            if not path.exists():
                result = {"row": row, "cores": cores, "seed": seed} | measurement()
                path.write_text(json.dumps(result))


def run_parts(
    about: str,
    name: str,
    parts: list[str],
    runs: Callable[[str], Runs],
    print_table: Callable[[Path], None],
) -> None:
    """A benchmark's command line. With an empty `--parts`, it only prints what is saved."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument("--results", type=Path, default=HERE / "results" / name)
    arguments = parser.parse_args()
    if arguments.parts:
        measure([runs(part) for part in arguments.parts], arguments.results)
    print_table(arguments.results)


def print_tables(folder: Path) -> None:
    rows: dict[tuple[str, int], list[Result]] = {}
    for path in sorted(folder.glob("*.json")):
        result = json.loads(path.read_text())
        rows.setdefault((result["row"], result["cores"]), []).append(result)
    medians = {}
    print("| Run | Cores | Successes by seed (%) | Pooled | Violations | Median s | Steps | MB |")
    for (row, cores), runs in rows.items():
        if row not in PEERS:
            rates = [100 * run["success_rate"] for run in runs]
            medians[row, cores] = statistics.median(run["seconds"] for run in runs)
            cells = (
                ", ".join(f"{rate:g}" for rate in rates),
                f"{statistics.mean(rates):.1f}%",
                sum(run["limit_violations"] for run in runs),
                f"{medians[row, cores]:.1f}",
                f"{max(run['pybullet_steps'] for run in runs):,}",
                f"{max(run['megabytes'] for run in runs):.0f}",
            )
            print("|", " | ".join(map(str, (row, cores, *cells))), "|")
    print("\n| Peer | Cores | Seconds to 95% | Best success rate | Steps | Its time over ours |")
    for (row, cores), runs in rows.items():
        if row in PEERS and ("reference", cores) in medians:
            ends = [run["curve"][-1] for run in runs]
            best = max(point["success_rate"] for run in runs for point in run["curve"])
            times = ", ".join(
                f"{run['seconds_to_target']:.0f}" if run["seconds_to_target"] else "never"
                for run in runs
            )
            steps = statistics.median(end["steps"] for end in ends)
            ratio = statistics.median(end["seconds"] for end in ends) / medians["reference", cores]
            print(f"| {row} | {cores} | {times} | {best:.0%} | {steps:,} | {ratio:.1f} |")


def main() -> None:
    run_parts(__doc__, "ball_in_cup", list(PARTS), lambda part: PARTS[part](), print_tables)


if __name__ == "__main__":
    main()
