"""Ten attempts on rigs that are not what the config says, in MuJoCo. It resumes.

It needs the test tools. The `live` part runs in real time, so give it a quiet machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from ball_in_cup import HERE, RL_ROBOT, Result

sys.path.append(str(HERE.parent / "test"))
# Only rigs with soft servos start below 50%, so a third is added to the first five draws.
RIGS, SOFT_RIGS, LIVE_RIGS = (0, 1, 2, 3, 4, 5, 8), (0, 1, 5), (1, 8)
BALLS = (0.62, 1.3), (0.66, 0.7)  # restitution, and drag as a share of the config's
FR3_ROTORS = 1, 1, 1, 0.5, 3  # their inertia, as a share of what the ready config assumes
LEARNING_ATTEMPTS, TEST_ATTEMPTS = 10, 20


def draw_rig(number: int) -> dict[str, Any]:
    random = np.random.default_rng([2027, number])
    direction = random.normal(size=3)
    offset = direction / np.linalg.norm(direction) * 0.015 * random.random() ** (1 / 3)
    return {
        "length": round(random.uniform(0.33, 0.47), 4),
        "delay": round(random.uniform(0.01, 0.045), 3),
        "offset": offset.round(4).tolist(),
        "is_soft": number in SOFT_RIGS,
    }


def attempt(folder: Path, arm: Any, policy: Path, count: int, *, is_real_time: bool) -> Result:
    """Through policy_node, with no outside reset. A fault counts as a miss."""
    from driver_bench import Bench

    folder.mkdir()
    with closing(Bench(folder, arm, is_real_time=is_real_time, policy=policy)) as bench:
        bench.run(0.3)
        faults = [bench.attempt()["state"] for _ in range(count)].count("fault")
    result = {"catches": arm.catches, "faults": faults, "violations": arm.controller.violations()}
    return result | {"latest_delivery_ms": round(1000 * bench.latest_delivery)}


def identify_then_train(policy: Path, folder: Path, number: int) -> Result:
    from mujoco_rig import MujocoRig

    rig, config, run = draw_rig(number), folder / "fit.yaml", folder / "run"
    arms = MujocoRig(number, **rig), MujocoRig(100 + number, **rig)
    before = attempt(folder / "before", arms[0], policy, LEARNING_ATTEMPTS, is_real_time=False)
    started = time.monotonic()
    identify = [*RL_ROBOT, "identify", str(folder / "before" / "bags"), f"--out={config}"]
    subprocess.run(identify, check=True, stdout=sys.stderr)
    seconds = time.monotonic() - started
    train = [*RL_ROBOT, "train", f"--config={config}", f"--out={run}"]
    subprocess.run(train, check=True, stdout=sys.stderr)
    error = yaml.safe_load(config.read_text())["rig"]["string_length"] - rig["length"]
    return {
        "rig": rig,
        "before": before,
        "string_error_mm": round(1000 * error, 1),
        "identify_seconds": round(seconds, 1),
        "after": attempt(folder / "after", arms[1], run, TEST_ATTEMPTS, is_real_time=False),
    }


def learn_live(policy: Path, folder: Path, number: int) -> Result:
    from driver_bench import LearningBench
    from mujoco_rig import MujocoRig

    rig, restarts = draw_rig(number), -1
    arm = MujocoRig(number, **rig)
    with closing(LearningBench(folder, arm, is_real_time=True, policy=policy)) as bench:
        while bench.process.poll() is None:
            bench.learn()
            restarts += 1
        bench.trainer.wait(60)
    summary = json.loads((bench.out / "run.json").read_text())
    fresh = MujocoRig(100 + number, **rig)
    return {
        "rig": rig,
        "learning": {
            "attempts": summary["episodes"],
            "catches": arm.catches,
            "faults": restarts,
            "violations": arm.controller.violations(),
            "seconds": summary["seconds"],
            "tick_p99_ms": bench.status["tick_p99_ms"],
            "tick_max_ms": bench.status["tick_max_ms"],
        },
        "after": attempt(folder / "after", fresh, bench.out, TEST_ATTEMPTS, is_real_time=True),
    }


def learn_juggling(policy: Path, folder: Path, number: int) -> Result:
    """robot:=real on a stepped clock, with a ball that is not the config's."""
    from driver_bench import LearningBench
    from mujoco_rig import PaddleRig

    restitution, drag_share = BALLS[number]
    arm, outcomes, config = PaddleRig(number), [], folder / "rig.yaml"
    arm.DRAG *= drag_share
    config.write_text("robot: {attempts: 4}\ntraining: {gif: false}")
    with closing(LearningBench(folder, arm, policy=policy, config=config)) as bench:
        arm.load(restitution)
        bench.call("start")
        while bench.process.poll() is None and bench.state != "fault":
            bench.run(0.05)
            if bench.state == "ready":
                arm.drop_at = arm.time + 0.2
                bench.run(20, lambda: arm.outcome and bench.state not in ("ready", "running"))
                outcomes.append(arm.outcome)
                bench.run(2, lambda: bench.state != "braking")
                arm.load(restitution)
            elif bench.state == "idle":  # each attempt needs a start, which lapses after 120 s
                bench.request("start")
                time.sleep(0.2)
            elif bench.state == "learning":
                time.sleep(0.2)  # leaves the cores to the trainer
        print(bench.log(), file=sys.stderr)
    fitted = yaml.safe_load((bench.out / "identified.yaml").read_text())["rig"]
    return {
        "true": {"restitution": restitution, "ball_drag": round(arm.DRAG / arm.MASS, 4)},
        "fitted": {key: fitted.get(key) for key in ("restitution", "ball_drag")},
        "outcomes": outcomes,
        "violations": arm.controller.violations(),
    }


def first_attempts_on_an_fr3(_: Path, folder: Path, number: int) -> Result:
    """With its ready config and no identification, on the stepped bench. `number` is the seed."""
    from fr3_rig import BENCH_NAMES, Fr3Rig
    from stepped_bench import SteppedBench

    config, run = HERE.parent / "config" / "fr3.yaml", folder / "run"
    train = [*RL_ROBOT, "train", f"--config={config}", f"--seed={number}", f"--out={run}"]
    subprocess.run(train, check=True, stdout=sys.stderr)
    arm = Fr3Rig(number, FR3_ROTORS[number])
    bench = SteppedBench(run, arm, BENCH_NAMES)
    return {
        "rotors": FR3_ROTORS[number],
        "results": [bench.attempt() for _ in range(LEARNING_ATTEMPTS)],
        "catches": arm.catches,
        "violations": arm.violations(),
    }


PARTS = {
    "identify": ("ball-in-cup", identify_then_train, RIGS),
    "live": ("ball-in-cup", learn_live, LIVE_RIGS),
    "juggling": ("paddle-juggle", learn_juggling, range(len(BALLS))),
    "fr3": ("ball-in-cup", first_attempts_on_an_fr3, range(len(FR3_ROTORS))),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--results", type=Path, default=HERE / "results" / "adaptation")
    arguments = parser.parse_args()
    for part in arguments.parts:
        task, measure, numbers = PARTS[part]
        if not (run := arguments.results.absolute() / task).exists():
            subprocess.run([*RL_ROBOT, "train", f"--task={task}", f"--out={run}"], check=True)
        for number in numbers:
            path = arguments.results / f"{part}-{number}.json"
            if not path.exists():
                with tempfile.TemporaryDirectory() as scratch:
                    path.write_text(json.dumps(measure(run, Path(scratch), number)))
            print(part, number, path.read_text(), flush=True)


if __name__ == "__main__":
    main()
