"""Learning from scripted demonstrations, on seeds that nothing was tuned on. It resumes."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ball_in_cup import HERE, RL_ROBOT, Result, Runs, measure, train
from few_demonstrations import aimless, logged_catches, tabled_misses, teleoperated

FIRST_SEED = 10
STILL_BALL, CAP = "episode.start_angle=0", "training.steps=100000"
UNWIDENED, UNCLONED = "imitation.widened_episodes=0", "imitation.starts_actor=false"

Source = Callable[[Path, int], None]  # fills a folder with a seed's demonstrations


def generated(*options: str) -> Source:
    def generate(demos: Path, seed: int) -> None:
        command = [*RL_ROBOT, "demos", "generate", f"--out={demos}", f"--seed={seed}", *options]
        subprocess.run(command, check=True, capture_output=True)

    return generate


SOURCES: dict[str, Source] = {
    "50 catches": generated("--episodes=50"),
    "500 catches": generated("--episodes=500"),
    "half failures": generated("--episodes=100", "--failures=0.5"),
    "one miss": generated("--episodes=1", "--failures=1", f"--set={STILL_BALL}"),
    "5 catches": logged_catches,
    "5 misses": partial(tabled_misses, teleoperated),
    "5 slow sways": partial(tabled_misses, partial(aimless, 1 / 3)),
    "5 fast sways": partial(tabled_misses, partial(aimless, 1)),
}

# The source of demonstrations, then the run's settings.
ROWS = {
    "gps": ("", "method=gps"),
    "gps, 20 guiding episodes": ("", "method=gps", "gps.guiding_episodes=20"),
    "bc, 50 catches": ("50 catches", "method=bc"),
    "bc, 500 catches": ("500 catches", "method=bc"),
    "bc, half failures": ("half failures", "method=bc"),
    "offline, half failures": ("half failures", "method=offline"),
    "offline, unweighted": ("half failures", "method=offline", "imitation.return_temperature=1000"),
    "sac, 50 catches, not widened": ("50 catches", "method=sac", UNWIDENED),
    "irl, 50 catches": ("50 catches", "method=irl"),
    "skild": ("half failures", "method=skild", CAP),
    "skild, no skills": ("half failures", "method=skild", CAP, "imitation.skills=false"),
    **{
        # No evaluation on the way, so that none can stand in for an attempt.
        f"power, {task}, {attempts} attempts": (
            "one miss",
            "method=power",
            f"training.attempts={attempts}",
            "training.evaluation_interval=1000000",
            *changes,
        )
        for task, changes, counts in (
            ("still ball", [STILL_BALL], (1, 20, 35, 75)),
            ("reference task", [], (75,)),
        )
        for attempts in counts
    },
    **{
        f"few: sac, {source}": (source, "method=sac", CAP)
        for source in ("5 catches", "5 misses", "5 slow sways", "5 fast sways")
    },
    "few: td3, 5 misses": ("5 misses", "method=td3", CAP),
    "few: bc, 5 catches": ("5 catches", "method=bc"),
    "few, not cloned: sac, 5 catches": ("5 catches", "method=sac", CAP, UNCLONED),
    "few, not widened: sac, 5 catches": ("5 catches", "method=sac", CAP, UNWIDENED),
    "few, none: sac": ("", "method=sac", CAP),
}


def learn(results: Path, seed: int, source: str, *assignments: str) -> Result:
    """Demonstrations are kept beside the results, so that rows share them."""
    if not source:
        return train(seed, *assignments)
    demos = results / f"{source}, seed {seed}"
    if not demos.exists():
        with tempfile.TemporaryDirectory(dir=results) as scratch:
            SOURCES[source](Path(scratch, "demos"), seed)
            Path(scratch, "demos").rename(demos)
    return train(seed, f"demos={demos}", *assignments)


def runs(row: str, results: Path, seeds: int | None) -> Runs:
    for seed in range(FIRST_SEED, FIRST_SEED + (seeds or (5 if row.startswith("power") else 3))):
        yield row, seed, partial(learn, results, seed, *ROWS[row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", default=[""], help="those that begin so")
    parser.add_argument("--seeds", type=int, help="how many; default: 3, and 5 for power")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "demonstrations")
    arguments = parser.parse_args()
    chosen = [row for row in ROWS if row.startswith(tuple(arguments.rows))]
    measure([runs(row, arguments.results, arguments.seeds) for row in chosen], arguments.results)
    results = [json.loads(path.read_text()) for path in sorted(arguments.results.glob("*.json"))]
    print("| Run | Catches by seed (%) | Pooled | Steps by seed | Longest (s) | Violations |")
    for row in ROWS:
        if found := [result for result in results if result["row"] == row]:
            cells = (
                ", ".join(f"{100 * each['catch_rate']:g}" for each in found),
                f"{statistics.mean(each['catch_rate'] for each in found):.1%}",
                "; ".join(f"{each['learning_steps']:,}" for each in found),
                round(max(each["seconds"] for each in found)),
                sum(each["limit_violations"] for each in found),
            )
            print("|", " | ".join(map(str, (row, *cells))), "|")


if __name__ == "__main__":
    main()
