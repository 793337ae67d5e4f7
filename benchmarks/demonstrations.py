"""Learning from scripted demonstrations, on seeds that nothing was tuned on. It resumes."""

import argparse
import json
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from ball_in_cup import HERE, RL_ROBOT, Result, Runs, measure, train

FIRST_SEED = 10
ONE_MISS = "--episodes=1", "--failures=1", "--set=episode.start_angle=0"
HALF_FAILURES = "--episodes=100", "--failures=0.5"

# Options of `demos generate`, then the run's settings.
ROWS = {
    "gps": ((), "method=gps"),
    "gps, 20 guiding episodes": ((), "method=gps", "gps.guiding_episodes=20"),
    "bc, 50 catches": (("--episodes=50",), "method=bc"),
    "bc, 500 catches": (("--episodes=500",), "method=bc"),
    "bc, half failures": (HALF_FAILURES, "method=bc"),
    "offline, half failures": (HALF_FAILURES, "method=offline"),
    "offline, unweighted": (HALF_FAILURES, "method=offline", "imitation.return_temperature=1000"),
    "sac, 50 catches": (("--episodes=50",), "method=sac"),
    "irl, 50 catches": (("--episodes=50",), "method=irl"),
    "skild": (HALF_FAILURES, "method=skild", "training.steps=100000"),
    "skild, no skills": (
        HALF_FAILURES,
        "method=skild",
        "training.steps=100000",
        "imitation.skills=false",
    ),
    **{
        # No evaluation on the way, so that none can stand in for an attempt.
        f"power, {attempts} attempts": (
            ONE_MISS,
            "method=power",
            f"training.attempts={attempts}",
            "training.evaluation_interval=1000000",
        )
        for attempts in (1, 20, 35, 75)
    },
}


def learn(seed: int, options: tuple[str, ...], *assignments: str) -> Result:
    if not options:
        return train(seed, *assignments)
    with tempfile.TemporaryDirectory() as demos:
        command = [*RL_ROBOT, "demos", "generate", f"--out={demos}", f"--seed={seed}", *options]
        subprocess.run(command, check=True, capture_output=True)
        return train(seed, f"demos={demos}", *assignments)


def runs(row: str) -> Runs:
    for seed in range(FIRST_SEED, FIRST_SEED + (5 if row.startswith("power") else 3)):
        yield row, seed, partial(learn, seed, *ROWS[row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", default=[""], help="those that begin so")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "demonstrations")
    arguments = parser.parse_args()
    measure([runs(row) for row in ROWS if row.startswith(tuple(arguments.rows))], arguments.results)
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
