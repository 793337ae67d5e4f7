"""Whether runs survive kills, hold their memory flat, and sample a large replay quickly.

It needs the test tools. Each finished part is saved, and not repeated.
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from ball_in_cup import HERE, RL_ROBOT, Result

import rl_robot
from rl_robot.recordings.bag import read_bag
from rl_robot.replay.buffer import ReplayBuffer
from rl_robot.replay.experience import Episode

sys.path.append(str(HERE.parent / "test"))
ROLES = "trainer", "replay", "actor"
KILLS = 50
SMALL_RUN = """
env: Pendulum-v1
training: {steps: 6000, checkpoint_interval: 0, evaluation_episodes: 2, evaluation_interval: 600,
           round_steps: 200}
learner: {updates_per_step: 0.1, batch_size: 32, replay_capacity: 3000}
"""
SMALL_METHODS = "d4pg", "ppo", "q-learning", "rainbow", "sac"
NODE_KILLS = 3  # of each node that faces an arm
ROBOT_RUN = """
robot: {attempts: 12, catches_to_finish: 12}
training: {gif: false, evaluation_episodes: 10}
"""
LONG_RUN = """
method: sac
training: {steps: 100000000, gif: false}
learner: {replay_capacity: 50000, updates_per_step: 0.05}
"""
LONG_MINUTES = 10


def start_nodes(folder: Path, **parameters: object) -> dict[str, subprocess.Popen[bytes]]:
    from driver_bench import start_node

    namespace = f"/sim/endurance_{time.time_ns()}"
    return {
        role: start_node(
            f"{role}_node",
            namespace,
            folder / f"{role}.log",
            **(parameters if role == "trainer" else {}),
        )
        for role in ROLES
    }


def start(victim: str, folder: Path, config: Path) -> dict[str, subprocess.Popen[bytes]]:
    """A new run, or the rest of the one in this folder."""
    run = folder / "run"
    options = {"resume": run} if (run / "config.yaml").exists() else {"out": run, "config": config}
    if victim in ROLES:
        return start_nodes(folder, **options)
    command = [*RL_ROBOT, "train", *(f"--{name}={value}" for name, value in options.items())]
    return {victim: subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)}


def kills(folder: Path) -> Result:
    """Each run is killed again and again, then finished, and compared with an unbroken one."""
    random, victims, results = np.random.default_rng(0), ("command", "interrupt", *ROLES), {}
    for method in SMALL_METHODS:
        own, made = folder / method, dict.fromkeys(victims, 0)
        own.mkdir()
        (config := own / "config.yaml").write_text(f"method: {method}{SMALL_RUN}")
        subprocess.run(
            [*RL_ROBOT, "train", f"--config={config}", f"--out={own / 'whole'}"], check=True
        )
        checkpoint = own / "run" / "checkpoint" / "trainer.safetensors"
        for victim in victims * (KILLS // len(victims) // len(SMALL_METHODS)):
            before = checkpoint.exists() and checkpoint.stat().st_mtime_ns
            processes = start(victim, own, config)
            is_early = random.random() < 0.25  # while it starts, or restores
            while (
                not is_early and (checkpoint.exists() and checkpoint.stat().st_mtime_ns) == before
            ):
                time.sleep(0.002)
            time.sleep(random.uniform(0, 4 if is_early else 0.03))
            made[victim] += processes[victim].poll() is None
            processes[victim].send_signal(
                signal.SIGINT if victim == "interrupt" else signal.SIGKILL
            )
            processes[victim].wait()
            time.sleep(0.1 * (victim in ROLES))  # in which the others go on without it
            for process in processes.values():
                process.kill()
                process.wait()
        status = start("command", own, config)["command"].wait()
        policies = {(own / run / "policy.safetensors").read_bytes() for run in ("run", "whole")}
        results[method] = {"kills": made, "status": status, "is_same_policy": len(policies) == 1}
    return results


def robot_kills(folder: Path) -> Result:
    """`robot:=real` against MuJoCo. An attempt is acknowledged once the trainer has logged it."""
    from driver_bench import LearningBench
    from mujoco_rig import MujocoRig

    random, acknowledged, lost = np.random.default_rng(0), 0, 0
    (config := folder / "config.yaml").write_text(ROBOT_RUN)
    start = partial(LearningBench, folder, policy=trained(folder), config=config)
    for seed, victim in enumerate(("trainer", "replay", "process") * NODE_KILLS):
        with closing(start(MujocoRig(seed))) as bench:
            if seed:  # the first is killed as it starts
                bench.call("start")
                is_late = random.random() < 0.5  # once an attempt has been acknowledged
                bench.run(60 * is_late, lambda: "on the robot:" in bench.log())
                bench.run(random.uniform(0, 1 if is_late else 6))
            getattr(bench, victim).kill()
            bench.run(0.1)
        logged = re.findall(r"on the robot: attempt (\d+)", bench.log())
        acknowledged = max([acknowledged, *map(int, logged)])
        swings = sum(bool(read_bag(bag)[0].attempts) for bag in bench.bags.glob("attempt-*"))
        lost = max(lost, acknowledged - swings)
    with closing(start(MujocoRig())) as bench:
        bench.learn()
        status = bench.trainer.wait()
    counted = json.loads((bench.out / "run.json").read_text())["episodes"]
    figures = {"kills": seed + 1, "acknowledged": acknowledged, "lost": lost, "status": status}
    return figures | {"attempts": counted, "bags": len(list(bench.bags.glob("attempt-*")))}


def log_kills(folder: Path) -> Result:
    """policy_node and recorder_node, killed in mid-episode or as they write its bag."""
    from driver_bench import Bench, RecorderBench
    from mujoco_rig import MujocoRig

    random, policy, acknowledged = np.random.default_rng(0), trained(folder), set()
    for seed in range(NODE_KILLS):
        with closing(Bench(folder, MujocoRig(seed), policy=policy)) as bench:
            bench.run(0.2)
            bench.attempt()
            bench.wait_for(lambda: bench.status["last_log"])
            acknowledged.add(Path(bench.status["last_log"]))
            bench.call("start")
            bench.run(random.uniform(0, 6))
            bench.request("stop")
            time.sleep(random.uniform(0, 0.05))
        with closing(RecorderBench(folder, MujocoRig(seed))) as bench:
            bench.start_recording()
            bench.run(1)
            acknowledged.add(bench.keep())
            bench.start_recording()
            bench.run(random.uniform(0.5, 6))
            bench.request("keep")
            time.sleep(random.uniform(0, 0.05))
    readable = {bag for bag in bench.bags.glob("[!.]*") if read_bag(bag)}
    figures = {"acknowledged": len(acknowledged), "lost": len(acknowledged - readable)}
    return {"kills": 2 * NODE_KILLS, "bags": len(readable)} | figures


def trained(folder: Path) -> Path:
    return Path(rl_robot.train({"training.gif": False}, out=folder / "start")["run"])


def memory(folder: Path) -> Result:
    """Each node's resident megabytes, every minute."""
    (config := folder / "config.yaml").write_text(LONG_RUN)
    nodes = start_nodes(folder, out=folder / "run", config=config)
    sizes = {role: [] for role in ROLES}
    for _ in range(LONG_MINUTES):
        time.sleep(60)
        for role, node in nodes.items():
            sizes[role].append(
                int(Path(f"/proc/{node.pid}/statm").read_text().split()[1]) * 4096 // 2**20
            )
    for node in nodes.values():
        node.kill()
    return sizes | {"steps": json.loads((folder / "run" / "run.json").read_text())["steps"]}


def sampling(_: Path) -> Result:
    """Microseconds for 2,048 transitions, and for the bare reading of as many random rows."""
    random, results = np.random.default_rng(0), {}
    steps = np.ones((10_001, 21), np.float32)
    episode = Episode(steps, steps[1:, :3], steps[1:, 0], False)

    def microseconds(call: object) -> int:
        return round(min(timeit.repeat(call, timer=time.process_time, number=200, repeat=5)) * 5000)

    for size in (100_000, 10_000_000):
        replay = ReplayBuffer(size, 1, 0.99, random)
        replay.add([episode] * (size // 10_000))
        rows = np.ones((size, 47), np.float32)
        results[size] = {
            "sample": microseconds(lambda replay=replay: replay.sample(2048)),
            "bare rows": microseconds(
                lambda rows=rows: rows.take(random.integers(len(rows), size=2048), 0)
            ),
        }
    return results


PARTS = {
    "kills": kills,
    "robot": robot_kills,
    "logs": log_kills,
    "memory": memory,
    "sampling": sampling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--results", type=Path, default=HERE / "results" / "endurance")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        path = arguments.results / f"{part}.json"
        if not path.exists():
            with tempfile.TemporaryDirectory() as scratch:
                path.write_text(json.dumps(PARTS[part](Path(scratch))))
        print(part, path.read_text(), flush=True)


if __name__ == "__main__":
    main()
