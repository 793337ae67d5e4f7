"""Seeded random sequences of starts, stops and mishaps against MuJoCo, on a stepped clock.

It needs the test tools. Each finished sequence is saved, and not repeated. The exit status is 1
if the arm moved unasked, broke a limit, entered a box or stepped on release.
"""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import rl_robot

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "test"))


def play(results: Path, seed: int, *, has_node: bool) -> dict[str, Any]:
    from random_sequences import Sequence, WatchedRig

    path, policy = results / f"{'node' if has_node else 'supervisor'}-{seed}.json", results / "run"
    if path.exists():
        return json.loads(path.read_text())
    rig = WatchedRig(seed)
    if has_node:
        # Benches that run side by side must not hear each other's /clock.
        os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
        from driver_bench import Bench

        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_STATE_HOME"], config = scratch, Path(scratch, "rig.yaml")
            config.write_text("\n".join(each.replace("=", ": ") for each in rig.assignments))
            with closing(Bench(Path(scratch), rig, policy=policy, config=config)) as bench:
                findings = (sequence := Sequence(bench, seed)).play()
    else:
        from stepped_bench import SteppedBench

        findings = (sequence := Sequence(SteppedBench(policy, rig, rig.assignments), seed)).play()
    result = {"findings": findings, "story": sequence.story, "release_steps": rig.release_steps}
    path.write_text(json.dumps(result))
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=int, default=200)
    parser.add_argument("--node", action="store_true", help="through policy_node's process")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "sequences")
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if not (arguments.results / "run").exists():
        rl_robot.train({"training.gif": False}, out=arguments.results / "run")
    job = partial(play, arguments.results.absolute(), has_node=arguments.node)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("spawn")) as pool:
        played = list(pool.map(job, range(arguments.sequences)))
    failed = {seed: each["findings"] for seed, each in enumerate(played) if each["findings"]}
    speeds = [speed for each in played for event, _, speed in each["story"] if event != "start"]
    steps = [step for each in played for step in each["release_steps"]]
    summary = {
        "mishaps": len(speeds),
        "mishaps_above_0.5_rad_per_s": len([speed for speed in speeds if speed > 0.5]),
        "releases": len(steps),
        "largest_release_step": max(steps, default=0),
        "findings": failed,
    }
    print(json.dumps(summary, indent=2))
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
