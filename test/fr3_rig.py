"""An FR3 under franka_ros2's gains, in MuJoCo. It shares no code with ours.

It has the Panda's dimensions, so it takes that rig's links and names, with its own dynamics.
"""

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from mujoco_rig import MujocoRig
from stand_in_controller import NAMES, STEP

# test_arms.py holds that its inertias are the maker's.
URDF = Path(__file__).parents[1] / "rl_robot" / "robots" / "arms" / "fr3.urdf"
# From franka_fr3/fr3.xml of mujoco_menagerie.
ARMATURE, DAMPING = np.repeat([0.195, 0.074], [4, 3]), 0.21
FRICTION = [1.137] * 4 + [0.763, 0.44, 0.248]
RATE_LIMITS = [2.62] * 4 + [5.26, 4.18, 5.26], 10, 5000
BENCH_NAMES = f"driver.joint_names={NAMES}", "ball_sensor.frame=panda_link0"


def read_inertias(urdf):
    """Each moving link's mass, centre and inertia tensor."""
    for number in range(1, 8):
        inertial = ElementTree.parse(urdf).find(f"link[@name='link{number}']/inertial")
        moments = inertial.find("inertia").attrib
        tensor = [[moments["i" + "".join(sorted(a + b))] for a in "xyz"] for b in "xyz"]
        centre = inertial.find("origin").get("xyz").split()
        yield tuple(
            np.array(each, float) for each in (inertial.find("mass").get("value"), centre, tensor)
        )


class Fr3Rig(MujocoRig):
    """`rotors` scales the rotors' inertia, which the maker's URDF does not give."""

    def __init__(self, seed=0, rotors=1.0):
        super().__init__(seed, is_soft=True)
        model = self.model
        for name, (mass, centre, tensor) in zip(NAMES, read_inertias(URDF), strict=True):
            link = model.body(model.joint(name).bodyid[0])
            moments, axes = np.linalg.eigh(tensor)
            link.mass, link.ipos, link.inertia = mass, centre, moments
            mujoco.mju_mat2Quat(link.iquat, (axes * np.linalg.det(axes)).ravel())
        model.dof_armature[:7], model.dof_damping[:7] = rotors * ARMATURE, DAMPING
        model.dof_frictionloss[:7] = FRICTION
        mujoco.mj_setConst(model, mujoco.MjData(model))

    def violations(self):
        """Of the FR3's speed, acceleration and jerk limits, by the command."""
        rates = (np.diff(self.controller.path, order, axis=0) / STEP**order for order in (1, 2, 3))
        return sum(
            int((np.abs(each) > limit).sum())
            for each, limit in zip(rates, RATE_LIMITS, strict=True)
        )
