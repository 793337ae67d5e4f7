"""Five alike recordings against MuJoCo, imported as a user's are. All of them are scripted."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
from ball_in_cup import HERE, RL_ROBOT
from scipy.ndimage import uniform_filter1d

from rl_robot.config.loader import load_settings
from rl_robot.core.arrays import Array
from rl_robot.methods.guided.scripted import generate_demonstrations
from rl_robot.tasks.rig import Rig

sys.path.append(str(HERE.parent / "test"))
from mujoco_rig import NAMES, MujocoRig

HANDFUL = 5
NEARLY_STILL = 0.01  # rad about each axis; the reference task has ten times that
REST = 0.5  # s before a motion, and twice that after it
LATENESS, LATENESS_SPACING = (0.05, 0.25), 0.5  # s: its range, and the time between draws
GAIN_STD = 0.1  # of each joint's speed, for a whole attempt
JITTER_STD, JITTER_HOLD = 0.1, 0.1  # a share of each joint's top speed, and s between draws

Motion = Callable[[Rig, Array, np.random.Generator], Array]  # (steps, actions) speeds (rad/s)


def logged_catches(demos: Path, seed: int) -> None:
    """From policy_node's bags of a default policy, which no learner gets to see. Needs rclpy."""
    from driver_bench import Bench

    with tempfile.TemporaryDirectory() as scratch:
        policy, caught = Path(scratch, "run"), 0
        _run("train", f"--seed={seed}", f"--out={policy}", "--set=training.gif=false")
        for number in count(100 * seed):
            (folder := Path(scratch, str(number))).mkdir()
            bench = Bench(folder, arm := _nearly_still(number), policy=policy)
            try:
                bench.run(0.2)
                bench.attempt()
                bench.idle(0.5)  # for the bag to close
            finally:
                bench.close()
            if arm.catches:
                _run("demos", "import", str(bench.bags), f"--out={demos}")
            if (caught := caught + arm.catches) == HANDFUL:
                return


def tabled_misses(motion: Motion, demos: Path, seed: int) -> None:
    """From tables of joints and sightings. Every miss counts, however wide."""
    rig = Rig(load_settings([], ["episode.start_angle=0"]).task_settings)
    (catch,) = generate_demonstrations(rig, 1, 0.0, seed)
    speeds = np.diff(catch.observations[:, rig.entries["joint_offset"]], axis=0) / rig.period

    def misses() -> Iterator[Array]:
        for number in count(100 * seed):
            arm = _nearly_still(number)
            offsets = np.cumsum(motion(rig, speeds, arm.random), axis=0) * rig.period
            table = _record(arm, rig.home + offsets @ rig.action_map.coupling.T, rig.period)
            if not arm.catches:
                yield table

    heading = ",".join(["time", *NAMES, "ball_x", "ball_y", "ball_z"])
    with tempfile.TemporaryDirectory() as scratch:
        for number, table in enumerate(islice(misses(), HANDFUL)):
            np.savetxt(f"{scratch}/{number}.csv", table, "%.6f", ",", header=heading, comments="")
        _run("demos", "import", scratch, f"--out={demos}", "--angle-unit=rad", "--length-unit=m")


def teleoperated(rig: Rig, speeds: Array, random: np.random.Generator) -> Array:
    """The optimiser's swing through a joystick: late by a changing time, misjudged and shaky."""
    times = rig.period * np.arange(len(speeds) + round(LATENESS[1] / rig.period))
    knots = np.arange(0, times[-1] + LATENESS_SPACING, LATENESS_SPACING)
    meant = times - np.interp(times, knots, random.uniform(*LATENESS, len(knots)))
    late = np.transpose([np.interp(meant, times[: len(speeds)], each, 0, 0) for each in speeds.T])
    draws = random.normal(0, JITTER_STD, late.shape)[(times / JITTER_HOLD).astype(int)]
    asked = late * random.normal(1, GAIN_STD, rig.action_size) + draws * np.abs(speeds).max(axis=0)
    return uniform_filter1d(np.pad(asked, ((5, 5), (0, 0))), 4, axis=0)  # as the arm smooths it


def aimless(vigour: float, rig: Rig, speeds: Array, random: np.random.Generator) -> Array:
    """Likewise, of a sway that has only the swing's duration, and this share of its top speeds."""
    shares = np.linspace(0, 1, len(speeds))[:, None]
    sway = np.sin(2 * np.pi * random.integers(2, 6, rig.action_size) * shares)
    sizes = np.abs(speeds).max(axis=0) * random.choice([-1, 1], rig.action_size)
    return teleoperated(rig, vigour * sizes * sway, random)


def _nearly_still(seed: int) -> MujocoRig:
    arm = MujocoRig(seed)
    arm.hang_ball(*arm.random.uniform(-NEARLY_STILL, NEARLY_STILL, 2), 0.4)
    return arm


def _record(arm: MujocoRig, positions: Array, period: float) -> Array:
    """Rows of time, joints and ball. Joints and sightings have rows of their own."""
    rows: list[list[float]] = []

    def run(seconds: float) -> None:
        for _ in range(round(1000 * seconds)):
            rows.extend([stamp, *[np.nan] * len(NAMES), *seen] for stamp, seen in arm.step())
            if arm.steps % 5 == 0:
                rows.append([arm.time, *arm.joints[0], *[np.nan] * 3])

    run(REST)
    arm.controller.guide(arm.time + period * np.arange(len(positions)), positions)
    run(period * len(positions) + 2 * REST)
    return np.array(sorted(rows, key=lambda row: row[0]))


def _run(*arguments: str) -> None:
    subprocess.run([*RL_ROBOT, *arguments], check=True, stdout=sys.stderr)
