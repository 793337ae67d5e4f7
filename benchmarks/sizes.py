"""Every command and node, at its usual size and at ten times that.

It needs the test tools. Each finished run is saved, and not repeated.
"""

import contextlib
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from ball_in_cup import HERE, RL_ROBOT, Result, Runs, run_parts
from endurance import start_nodes

import rl_robot
from rl_robot.cli.main import make_parser

sys.path.append(str(HERE.parent / "test"))
SIZES = 1, 10
# Each command, and its usual `size`. What it reads is named by size; see `INPUTS`.
COMMANDS = {
    "--help": ("--help", 0),
    "a config error": ("train --set rig.string_lenght=1", 0),
    "doctor": ("doctor --no-live", 0),
    "export": ("export {run} --onnx out.onnx", 0),
    "train": ("train --set training.evaluation_episodes={size}", 50),
    "train sac": ("train --env Pendulum-v1 --method sac --steps {size}", 2000),
    "train ppo": ("train --env Pendulum-v1 --method ppo --steps {size}", 20_000),
    "train es": ("train --method es --set training.gif=false --steps {size}", 500_000),
    "train bc": ("train --method bc --demos {demos}", 50),
    "evaluate": ("evaluate {run} --episodes {size}", 100),
    "play": ("play {run} --video out.gif --episodes {size}", 1),
    "report": ("report {run} --out out.html --episodes {size}", 100),
    "compare": ("compare --env CartPole-v1 --methods es ga --out out --seeds {size}", 2),
    "demos generate": ("demos generate --out out --episodes {size}", 50),
    "demos list": ("demos list {demos} --plot out.png", 50),
    "demos import, bags": ("demos import {logs} --out out", 4),
    "demos import, a table": ("demos import {table} --out out", 60),
    "identify": ("identify {logs} --out out.yaml", 4),
}
UNDER_ROS = {
    "train": ("training: {{evaluation_episodes: {size}}}", 50),
    "train sac": ("{{env: Pendulum-v1, method: sac, training: {{steps: {size}}}}}", 2000),
    "train ppo": ("{{env: Pendulum-v1, method: ppo, training: {{steps: {size}}}}}", 20_000),
    "train es": ("{{method: es, training: {{gif: false, steps: {size}}}}}", 500_000),
}
STORE = HERE / "results" / "sizes" / "inputs"


def make_logs(path: Path, count: int) -> None:
    """Four attempts on a soft arm, and copies of them."""
    from driver_bench import Bench
    from mujoco_rig import MujocoRig

    if count > 4:
        for copy in range(count // 4):
            for bag in made("logs", 4).iterdir():
                shutil.copytree(bag, path / f"{bag.name}-{copy}")
        return
    with tempfile.TemporaryDirectory() as scratch:
        arm = MujocoRig(1, 0.44, is_soft=True)
        with contextlib.closing(Bench(Path(scratch), arm, policy=made("run", 0))) as bench:
            bench.run(0.2)
            for _ in range(count):
                bench.attempt()
        shutil.copytree(bench.bags, path)


def make_table(path: Path, seconds: int) -> None:
    """Joints at 1 kHz, which sway every five seconds."""
    from demo_recordings import NAMES, sway

    rig = rl_robot.load_policy(made("run", 0)).rig
    sways = [sway(rig, rate=1000, size=size) for size in np.linspace(0.1, 0.3, seconds // 5)]
    positions = np.vstack([each.positions for each in sways])
    rows = np.column_stack([np.arange(len(positions)) / 1000, positions])
    np.savetxt(path, rows, "%.6f", ",", header=",".join(["time", *NAMES]), comments="")


INPUTS: dict[str, Callable[[Path, int], object]] = {
    "run": lambda path, _: rl_robot.train(out=path),
    "demos": lambda path, count: rl_robot.generate_demos(path, episodes=count),
    "logs": make_logs,
    "table": make_table,
}


def made(kind: str, size: int) -> Path:
    path = STORE / f"{kind}-{0 if kind == 'run' else size}"
    if not path.exists():
        STORE.mkdir(parents=True, exist_ok=True)
        INPUTS[kind](path, size)
    return path


@contextlib.contextmanager
def stopwatch() -> Iterator[Result]:
    """In a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        result, started = {}, time.monotonic()
        yield result
        result["seconds"] = time.monotonic() - started


def words_of(template: str, size: int) -> list[str]:
    inputs = {kind: made(kind, size) for kind in INPUTS if f"{{{kind}}}" in template}
    return [word.format(size=size, **inputs) for word in shlex.split(template)]


def command_line(template: str, size: int) -> Result:
    command = [*RL_ROBOT, *words_of(template, size)]
    with stopwatch() as result:
        status = subprocess.run(command, stdout=sys.stderr, check=False).returncode
    if status != (2 if "lenght" in template else 0):
        raise RuntimeError(f"{command} ended with {status}")
    return result


def python(template: str, size: int) -> Result:
    """The command's function, in a process that has called it before."""
    arguments = make_parser().parse_args([*words_of(template, size), "--json"])
    for _ in range(2):
        with stopwatch() as result, contextlib.redirect_stdout(io.StringIO()):
            arguments.command(arguments)
    return result


def training_nodes(template: str, size: int) -> Result:
    with stopwatch() as result:
        (config := Path("config.yaml").absolute()).write_text(template.format(size=size))
        nodes = start_nodes(Path.cwd(), out="run", config=config)
        if any(node.wait() for node in nodes.values()):
            raise RuntimeError(Path("trainer.log").read_text())
    return result


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def policy_node(rate: int) -> Result:
    """Three attempts in real time, with this many joint states a second."""
    from driver_bench import Bench
    from mujoco_rig import MujocoRig

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), MujocoRig(), is_real_time=True, policy=made("run", 0))
        with contextlib.closing(bench):
            bench.joint_rate = rate
            bench.run(0.3)
            before, started = cpu_seconds(bench.process), time.monotonic()
            for _ in range(3):
                bench.attempt()
            load = (cpu_seconds(bench.process) - before) / (time.monotonic() - started)
    tick = float(bench.status["tick_p99_ms"])
    return {"tick_p99_ms": tick, "share_of_a_core": load, "catches": bench.rig.catches}


def recorder_node(seconds: int) -> Result:
    """The time that `~/keep` takes for an episode of this length."""
    from driver_bench import RecorderBench
    from mujoco_rig import MujocoRig

    with tempfile.TemporaryDirectory() as scratch:
        bench = RecorderBench(Path(scratch), MujocoRig())
        with contextlib.closing(bench):
            bench.start_recording()
            bench.run(seconds)
            with stopwatch() as result:
                bench.keep()
    return result


def sim_node(boxes: int) -> Result:
    """Its load in real time, with this many keep-out boxes."""
    from driver_bench import start_node

    with tempfile.TemporaryDirectory() as scratch:
        walls = [{"low": [-2, -2, z], "high": [-1, 2, z + 0.1]} for z in range(boxes)]
        (config := Path(scratch, "rig.yaml")).write_text(json.dumps({"rig.keep_out": walls}))
        node = start_node("sim_node", "/sim", Path(scratch, "sim.log"), config=config)
        time.sleep(5)
        before = cpu_seconds(node)
        time.sleep(5)
        load = (cpu_seconds(node) - before) / 5
        node.kill()
    return {"share_of_a_core": load}


def runs(part: str) -> Runs:
    """In place of its seed, each run has its size."""
    cases = {
        "commands": [(row, partial(command_line, each), n) for row, (each, n) in COMMANDS.items()],
        "python": [(row, partial(python, each), n) for row, (each, n) in COMMANDS.items() if n],
        "ros": [(row, partial(training_nodes, each), n) for row, (each, n) in UNDER_ROS.items()],
        "nodes": [
            ("policy_node", policy_node, 200),
            ("recorder_node", recorder_node, 11),
            ("sim_node", sim_node, 1),
        ],
    }
    for row, measure, usual in cases[part]:
        for factor in SIZES if usual and part != "python" else SIZES[:1]:
            yield f"{row}, {part}", usual * factor, partial(measure, usual * factor)


def print_table(folder: Path) -> None:
    results = (json.loads(path.read_text()) for path in folder.glob("*.json"))
    for result in sorted(results, key=lambda each: (each["row"], each["seed"])):
        row, size, _ = (result.pop(key) for key in ("row", "seed", "cores"))
        print(f"{row:34}{size:>9,}  ", *(f"{key} {value:.3g}" for key, value in result.items()))


if __name__ == "__main__":
    run_parts(__doc__, "sizes", ["commands", "python", "ros", "nodes"], runs, print_table)
