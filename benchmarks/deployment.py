"""Real-time attempts through policy_node, against sim_node and MuJoCo, and the time of one action.

It needs the test tools, whose MuJoCo rig it uses. Each finished part is saved, and not repeated.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from rl_robot.policies.policy_file import read_policy

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "test"))
RIGS, ATTEMPTS = 4, 10  # each rig draws its own string, and gets no outside reset

Result = dict[str, Any]


def report(status: dict[str, str], results: list[str], catches: int, controller: Any) -> Result:
    return {
        "reported": results,
        "true_catches": catches,
        "limit_violations": controller.violations(),
        **{key: status[key] for key in ("tick_p99_ms", "tick_max_ms")},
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
    simulation = start_node("sim_node", operator.namespace, folder / "sim.log", config=config)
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
    catches = (folder / "sim.log").read_text().count("The ball is caught")
    return report(operator.status, results, catches, controller)


def action_time(policy: Path, folder: Path, seed: int) -> Result:
    from sbx import SAC

    ours, environment = read_policy(policy).policy, gymnasium.make("rl_robot/BallInCup-v0")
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


PARTS: dict[str, tuple[Callable[[Path, Path, int], Result], int]] = {
    "sim_node": (in_sim_node, RIGS),
    "mujoco": (in_mujoco, RIGS),
    "tick": (in_sim_node, 1),  # for its tick times, so run it on a quiet machine
    "action": (action_time, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--results", type=Path, default=HERE / "results" / "deployment")
    arguments = parser.parse_args()
    run = arguments.results / "run"
    if not run.exists():
        subprocess.run([sys.executable, "-m", "rl_robot", "train", f"--out={run}"], check=True)
    for part in arguments.parts:
        measure, seeds = PARTS[part]
        for seed in range(seeds):
            path = arguments.results / f"{part}-{seed}.json"
            if not path.exists():
                with tempfile.TemporaryDirectory() as scratch:
                    path.write_text(json.dumps(measure(run.absolute(), Path(scratch), seed)))
            print(part, seed, path.read_text(), flush=True)


if __name__ == "__main__":
    main()
