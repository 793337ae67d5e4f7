"""Attempts of a task through policy_node, against sim_node and MuJoCo, and the time of one action.

It needs the test tools, whose MuJoCo rigs it uses. Each finished part is saved, and not repeated.
All parts run in real time, but for the `stepped` ones, which have the supervisor in this process.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rl_robot.deploy.motion import procedure_of
from rl_robot.policies.policy_file import read_policy
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.registry import DEFAULT_TASK, task_names

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "test"))
RIGS, ATTEMPTS = 4, 10  # each rig has its own seed. Ball-in-cup's gets no outside reset.
LONG_TIME = 560  # s, for over 1,000 bounces

Result = dict[str, Any]


def report(status: dict[str, str], results: list[Any], successes: int, controller: Any) -> Result:
    return {
        "reported": results,
        "true_successes": successes,
        "limit_violations": controller.violations(),
        **{key: value for key, value in status.items() if key.startswith("tick_")},
    }


def in_mujoco(policy: Path, folder: Path, seed: int) -> Result:
    from driver_bench import Bench
    from mujoco_rig import MujocoRig

    rig = MujocoRig(seed, length=np.random.default_rng(seed).uniform(0.39, 0.41))
    bench = Bench(folder, rig, is_real_time=True, policy=policy)
    bench.run(0.3)
    results = [bench.attempt()["message"] for _ in range(ATTEMPTS)]
    bench.close()
    return report(bench.status, results, rig.catches, rig.controller)


def resident_mebibytes(process: int) -> int:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize() >> 20


def juggling(
    policy: Path, folder: Path, seed: int, *, is_stepped: bool = False, is_long: bool = False
) -> Result:
    from mujoco_rig import PaddleRig

    duration = LONG_TIME if is_long else 10
    delay = np.random.default_rng(seed).uniform(0.005, 0.025)
    rig, attempts, memory = PaddleRig(seed, duration, delay=delay), [], []
    if is_stepped:
        from stepped_bench import SteppedBench

        bench = SteppedBench(policy, rig, [f"episode.duration={duration}"])
    else:
        from driver_bench import Bench

        (config := folder / "rig.yaml").write_text(f"episode.duration: {duration}\n")
        bench = Bench(folder, rig, is_real_time=True, policy=policy, config=config)
    for _ in range(1 if is_long else ATTEMPTS // 2):
        if is_stepped:
            outcome, said = rig.attempt(bench), bench.supervisor.fault or bench.station.result
        else:
            node = bench.process.pid
            outcome = rig.attempt(bench, lambda node=node: memory.append(resident_mebibytes(node)))
            said = bench.status["message"]
        attempts.append({"reported": said, "true": outcome, "bounces": rig.bounces})
    successes = sum(each["true"] == "success" for each in attempts)
    if is_stepped:
        return report({}, attempts, successes, rig.controller)
    bench.close()
    node_memory = {"first_mebibytes": memory[0], "most_mebibytes": max(memory)}
    delivery = {"latest_delivery_ms": round(1000 * bench.latest_delivery)}
    return report(bench.status, attempts, successes, rig.controller) | node_memory | delivery


def in_sim_node(policy: Path, folder: Path, seed: int) -> Result:
    """The command is audited afterwards, by the times at which a listener received it."""
    from driver_bench import AT_REST, COMMAND_TOPIC, Operator, start_node
    from mujoco_rig import HOME
    from rclpy.serialization import deserialize_message
    from stand_in_controller import STEP, Controller
    from trajectory_msgs.msg import JointTrajectory

    config = folder / "rig.yaml"
    config.write_text(f"seed: {seed}\nsensing.delay: [0.015, 0.015]\n")
    operator, heard, results = Operator(folder, policy=policy), [], []
    clock = operator.node.get_clock()
    operator.node.create_subscription(
        JointTrajectory,
        COMMAND_TOPIC,
        lambda data: heard.append((clock.now().nanoseconds, data)),
        50,
        raw=True,
    )
    log = folder / "sim.log"
    simulation = start_node("sim_node", operator.namespace, log, policy=policy, config=config)
    operator.connect()
    operator.wait_for(lambda: operator.node.count_publishers("ball/position"), 120)
    ready = clock.now().nanoseconds + 10**9
    operator.wait_for(lambda: clock.now().nanoseconds > ready)
    for _ in range(ATTEMPTS):
        operator.call("start")
        operator.wait_for(lambda: operator.status["state"] in AT_REST, 90)
        results.append(operator.status["message"])
    simulation.terminate()
    operator.close()

    controller, epoch = Controller(HOME), heard[0][0]
    controller.sample(0)
    for arrival, data in [*heard, (heard[-1][0] + 10**9, heard[-1][1])]:
        while len(controller.path) * STEP < (arrival - epoch) / 1e9:
            controller.sample(len(controller.path) * STEP)
        now = (len(controller.path) - 1) * STEP
        controller.accept(deserialize_message(data, JointTrajectory), epoch, now)
    successes = log.read_text().count(procedure_of(read_policy(policy).rig).true_success)
    return report(operator.status, results, successes, controller)


def action_time(policy: Path, folder: Path, seed: int) -> Result:
    from sbx import SAC

    stored = read_policy(policy)
    ours, environment = stored.policy, ArmEnv(stored.rig)
    theirs = SAC("MlpPolicy", environment, policy_kwargs={"net_arch": ours.sizes[1:-1].tolist()})
    seen = environment.reset(seed=seed)[0]
    calls = {
        "ours": lambda: ours.act(seen),
        "sbx": lambda: theirs.predict(seen, deterministic=True),
    }
    return {
        f"{name}_microseconds": round(min(timeit.repeat(call, number=1000, repeat=7)) * 1000, 2)
        for name, call in calls.items()
    }


Part = tuple[Callable[[Path, Path, int], Result], int]  # how to measure, and for how many seeds
PARTS: dict[str, Part] = {
    "sim_node": (in_sim_node, RIGS),
    "tick": (in_sim_node, 1),  # for its tick times, so run it on a quiet machine
    "action": (action_time, 1),
}
MUJOCO_PARTS: dict[str, dict[str, Part]] = {
    DEFAULT_TASK: {"mujoco": (in_mujoco, RIGS)},
    "paddle-juggle": {
        "mujoco": (juggling, RIGS),
        "long": (partial(juggling, is_long=True), 1),
        "stepped": (partial(juggling, is_stepped=True), RIGS),
        "stepped-long": (partial(juggling, is_stepped=True, is_long=True), 1),
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=task_names(), default=DEFAULT_TASK)
    parser.add_argument("--parts", nargs="*", help="Default: all that the task has.")
    parser.add_argument("--seeds", type=int, default=RIGS, help="At most this many for a part.")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "deployment")
    arguments = parser.parse_args()
    parts = PARTS | MUJOCO_PARTS.get(arguments.task, {})
    if not set(arguments.parts or ()) <= set(parts):
        parser.error(f"--parts: choose from {', '.join(parts)}")
    results = arguments.results / arguments.task
    if not (run := results / "run").exists():
        command = "train", f"--task={arguments.task}", f"--out={run}"
        subprocess.run([sys.executable, "-m", "rl_robot", *command], check=True)
    for part in arguments.parts or parts:
        measure, seeds = parts[part]
        for seed in range(min(seeds, arguments.seeds)):
            path = results / f"{part}-{seed}.json"
            if not path.exists():
                with tempfile.TemporaryDirectory() as scratch:
                    path.write_text(json.dumps(measure(run.absolute(), Path(scratch), seed)))
            print(part, seed, path.read_text(), flush=True)


if __name__ == "__main__":
    main()
