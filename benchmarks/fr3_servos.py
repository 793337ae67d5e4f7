"""Derive the ready FR3's soft servos, and print the lines of rl_robot/robots/arms/fr3.yaml.

franka_ros2's controller is a PD on effort, and the robot cancels gravity, so the joints obey
    (M(q) + rotors) q'' + C(q, q') = P (command - q) + D (command' - q').
This is integrated along random motions round home, and `identify`'s model is fitted to the result.
P and D are the driver's, from config/controllers/fr3.yaml. M and C follow from the maker's
inertias, in the ready arm's URDF. Friction is left out.
"""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import pybullet
import yaml
from pybullet_utils.bullet_client import BulletClient
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicHermiteSpline

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.servo_fit import NOISE, fit_servos
from rl_robot.config.loader import load_settings
from rl_robot.core.arrays import Array
from rl_robot.recordings.recording import Joints, Sightings
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.simulation.bullet_urdf import simulated_arm
from rl_robot.tasks.rig import Rig

CONTROLLER = Path(__file__).parents[1] / "config" / "controllers" / "fr3.yaml"
# kg m², which the URDF lacks: `armature` in franka_fr3/fr3.xml of google-deepmind/mujoco_menagerie.
ROTORS = np.diag([0.195] * 4 + [0.074] * 3)
STIFF = "rig.arm.servo_lag=0", "rig.arm.softness.frequency=[]", "episode.command_delay=[0, 0]"
MOTIONS, WAVES = 6, 4
TIMES = np.arange(0, 4, 0.005)  # s
FREQUENCIES = 3.0, 14.0  # rad/s; from a slow swing to the sharpest turn of a catch


def random_command(rig: Rig, random: np.random.Generator) -> CubicHermiteSpline:
    """Sums of waves, from rest and up to the acceleration limits. The tool stays upright."""
    frequencies = random.uniform(*FREQUENCIES, (WAVES, 1, rig.action_size))
    phases = frequencies * TIMES[:, None] + random.uniform(0, 2 * np.pi, frequencies.shape)
    envelope = np.sin(np.pi * TIMES / TIMES[-1])[:, None] ** 2
    path = envelope * (np.sin(phases) / frequencies**2).sum(axis=0) @ rig.action_map.coupling.T
    speeds = np.gradient(path, TIMES, axis=0)
    size = 1 / np.abs(np.gradient(speeds, TIMES, axis=0) / rig.limits.acceleration).max()
    return CubicHermiteSpline(TIMES, rig.home + size * path, size * speeds)


def follow(rig: Rig, commands: list[CubicHermiteSpline]) -> list[Array]:
    """The joints' positions at TIMES, for each command."""
    (controller,) = yaml.safe_load(CONTROLLER.read_text()).values()
    gains = controller["ros__parameters"]["gains"].values()
    stiffness, damping = np.transpose([(each["p"], each["d"]) for each in gains])
    bullet = BulletClient(pybullet.DIRECT)  # which starts without gravity
    with NamedTemporaryFile(suffix=".urdf", buffering=0) as file:
        file.write(simulated_arm(rig, is_detailed=False).urdf)
        arm = bullet.loadURDF(file.name, useFixedBase=True, flags=bullet.URDF_USE_INERTIA_FROM_FILE)

    def rates(time: float, state: Array, command: CubicHermiteSpline) -> Array:
        positions, speeds = np.split(state, 2)
        torques = stiffness * (command(time) - positions) + damping * (command(time, 1) - speeds)
        torques -= bullet.calculateInverseDynamics(arm, list(positions), list(speeds), [0.0] * 7)
        inertia = ROTORS + bullet.calculateMassMatrix(arm, list(positions))
        return np.append(speeds, np.linalg.solve(inertia, torques))

    span, start = TIMES[[0, -1]], np.append(rig.home, 0 * rig.home)
    options = {"t_eval": TIMES, "rtol": 1e-6, "atol": 1e-6}
    return [solve_ivp(rates, span, start, args=(each,), **options).y[:7].T for each in commands]


def derive() -> tuple[dict[str, Any], float]:
    """The arm's keys, and the clearance that covers how far the tool strays (m)."""
    rig = Rig(load_settings([], ["rig.arm=fr3", *STIFF]).task_settings)
    random, no_ball = np.random.default_rng(0), Sightings(*np.empty((3, 0)))
    commands = [random_command(rig, random) for _ in range(MOTIONS)]
    joints = [SmoothJoints(Joints(TIMES, each), 0, rig.period) for each in follow(rig, commands)]
    motions = zip(joints, commands, strict=True)
    attempts = [LoggedAttempt("", 0, TIMES[-1], *each, no_ball, no_ball, []) for each in motions]
    fit = fit_servos(attempts, rig, misfit=NOISE)  # motions this varied need little of a prior
    # These servos have no delay, so one that suits the springs is a part of their model.
    lag = sum(each.value for each in fit.estimates[:2] if each.is_determined)
    servos = {"servo_lag": round(float(lag), 4), "softness": fit.changes["rig.arm.softness"]}
    return servos, fit.changes["control.clearance"]


if __name__ == "__main__":
    servos, clearance = derive()
    print(yaml.safe_dump(servos, sort_keys=False, default_flow_style=None, width=200), end="")
    print(f"# For config/fr3.yaml: control.clearance is {clearance}.")
