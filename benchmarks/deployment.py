"""Attempts of a task through policy_node, against sim_node and MuJoCo, and the time of one action.

It needs the test tools, whose MuJoCo rigs it uses. Each finished part is saved, and not repeated.
All parts run in real time, but for `engines` and the `stepped` ones, which have the supervisor in
this process.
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

import rl_robot
from rl_robot.deploy.motion import procedure_of
from rl_robot.policies.policy_file import read_policy
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.registry import DEFAULT_TASK, task_names

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "test"))
RIGS, ATTEMPTS = 4, 10  # each rig has its own seed. Ball-in-cup's gets no outside reset.
VARIANTS = "reference", "bare_cup", "tight_cup", "table_tennis_ball"  # the others get half the rigs
# The default policy of 0.2.0 meets the ball hard, so a bare cup of this bounce loses about half.
HARD_POLICY = HERE.parent / "test/data/stored/0.2.0/policies/ball_in_cup.safetensors"
HARD_RESTITUTION, HARD_EPISODES = 0.54, 20  # the second for each seed
# MuJoCo's arm yields to the wooden ball, which rebounds that much less than the restitution says.
# This policy is at the edge of failing, so the engines are compared at the same measured rebound.
RECOIL = 0.02
LONG_TIME = 560  # s, for over 1,000 bounces

Result = dict[str, Any]


def report(status: dict[str, str], results: list[Any], successes: int, controller: Any) -> Result:
    return {
        "reported": results,
        "true_successes": successes,
        "limit_violations": controller.violations(),
        **{key: value for key, value in status.items() if key.startswith("tick_")},
    }


def drawn_rig(seed: int, variant: str, **changes: float) -> Any:
    """With the string, mass, bounce and sensor delay that the task draws for an episode."""
    from mujoco_rig import MujocoRig

    uniform, options = np.random.default_rng(seed).uniform, MujocoRig.VARIANTS[variant] | changes
    usual = MujocoRig(**options)
    options |= {
        "length": uniform(0.39, 0.41),
        "mass": usual.mass * uniform(0.8, 1.2),
        "restitution": usual.restitution + uniform(-0.03, 0.03),
        "floor_restitution": usual.floor_restitution + uniform(-0.03, 0.03),
        "delay": uniform(0.005, 0.025),
    }
    return MujocoRig(seed, **options)


def swing(bench: Any, *, is_stepped: bool) -> Result:
    rig = bench.rig
    catches, bounce_outs, said = rig.catches, rig.bounce_outs, bench.attempt()
    return {
        "reported": (bench.supervisor.fault or said) if is_stepped else said["message"],
        "true": "catch" if rig.catches > catches else "miss",
        "bounce_outs": rig.bounce_outs - bounce_outs,
    }


def in_mujoco(
    policy: Path, folder: Path, seed: int, *, variant: str, is_stepped: bool = False
) -> Result:
    rig = drawn_rig(seed, variant)
    if is_stepped:
        from stepped_bench import SteppedBench

        bench = SteppedBench(policy, rig)
    else:
        from driver_bench import Bench

        bench = Bench(folder, rig, is_real_time=True, policy=policy)
    bench.run(0.3)
    attempts = [swing(bench, is_stepped=is_stepped) for _ in range(ATTEMPTS)]
    if not is_stepped:
        bench.close()
    return report({} if is_stepped else bench.status, attempts, rig.catches, rig.controller)


def in_both_engines(policy: Path, folder: Path, seed: int) -> Result:
    """`HARD_POLICY`, on a newly drawn rig for each episode. `policy` hardly ever fails."""
    from stepped_bench import SteppedBench

    bounce = dict.fromkeys(("restitution", "floor_restitution"), HARD_RESTITUTION + RECOIL)
    task = [f"rig.{key}={HARD_RESTITUTION}" for key in bounce]
    task += ["rig.string_wraps=true", "rig.friction=0.35", "rig.ball_drag=null"]
    task += ["episode.restitution_spread=0.03"]
    numbers = range(seed * HARD_EPISODES, (seed + 1) * HARD_EPISODES)
    benches = (SteppedBench(HARD_POLICY, drawn_rig(n, "bare_cup", **bounce), task) for n in numbers)
    attempts = [swing(bench, is_stepped=True) for bench in benches]
    score = rl_robot.evaluate(HARD_POLICY, task, episodes=5 * HARD_EPISODES, seed=seed)
    return {
        "pybullet": score["success_rate"],
        "mujoco": np.mean([each["true"] == "catch" for each in attempts]),
        "bounced_out": np.mean([each["bounce_outs"] > 0 for each in attempts]),
        "false_reports": sum(each["reported"] != each["true"] for each in attempts),
    }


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
JUGGLING_PARTS: dict[str, Part] = {
    "mujoco": (juggling, RIGS),
    "long": (partial(juggling, is_long=True), 1),
    "stepped": (partial(juggling, is_stepped=True), RIGS),
    "stepped-long": (partial(juggling, is_stepped=True, is_long=True), 1),
}


def parts_of(task: str, variant: str) -> dict[str, Part]:
    if task != DEFAULT_TASK:
        return PARTS | (JUGGLING_PARTS if task == "paddle-juggle" else {})
    rigs = RIGS if variant == "reference" else RIGS // 2
    parts: dict[str, Part] = {
        "mujoco": (partial(in_mujoco, variant=variant), rigs),
        "stepped": (partial(in_mujoco, variant=variant, is_stepped=True), rigs),
    }
    if variant == "reference":
        return PARTS | parts | {"engines": (in_both_engines, 3)}
    return parts | {"sim_node": (in_sim_node, rigs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=task_names(), default=DEFAULT_TASK)
    parser.add_argument("--variant", choices=VARIANTS, default=VARIANTS[0], help="Of ball-in-cup.")
    parser.add_argument("--parts", nargs="*", help="Default: all that the task has.")
    parser.add_argument("--seeds", type=int, default=RIGS, help="At most this many for a part.")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "deployment")
    arguments = parser.parse_args()
    parts, name, config = parts_of(arguments.task, arguments.variant), arguments.task, []
    if arguments.variant != "reference":
        if arguments.task != DEFAULT_TASK:
            parser.error(f"--variant: only {DEFAULT_TASK} has variants")
        name, config = (
            arguments.variant,
            [f"--config={HERE.parent}/config/{arguments.variant}.yaml"],
        )
    if not set(arguments.parts or ()) <= set(parts):
        parser.error(f"--parts: choose from {', '.join(parts)}")
    results = arguments.results / name
    if not (run := results / "run").exists():
        command = "train", f"--task={arguments.task}", f"--out={run}", *config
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
