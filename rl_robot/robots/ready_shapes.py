"""The ready arms' capsules, as `capsule_fit` finds them, so that nobody needs their meshes."""

from typing import NamedTuple


class ReadyShape(NamedTuple):
    shifts: list[float]
    radii: list[float]
    # Links whose convex hulls can overlap in the simulation, while the links cannot touch.
    never_touching: tuple[str, ...] = ()


READY_SHAPES = {
    # The collision meshes of its URDF in pybullet_data. Those of franka_description give the same.
    "panda": ReadyShape(
        [-0.3, -0.05, -0.26, 0.0, -0.3, -0.06, 0.025],
        [0.1547, 0.083, 0.1493, 0.1113, 0.1111, 0.0719, 0.1063, 0.0905],
    ),
    # frankarobotics/franka_description at 566ba44, meshes/robot_arms/fr3/collision.
    "fr3": ReadyShape(
        [-0.3, -0.05, -0.26, 0.0, -0.3, -0.065, 0.025],
        [0.156, 0.0833, 0.15, 0.1118, 0.1108, 0.0698, 0.1081, 0.0904],
    ),
    # The collision meshes of its URDF in pybullet_data.
    "iiwa14": ReadyShape(
        [-0.06, -0.02, -0.13, -0.03, -0.115, -0.025, -0.08],
        [0.1502, 0.0976, 0.1506, 0.0859, 0.1351, 0.0797, 0.0955, 0.0558],
        ("lbr_iiwa_link_5", "lbr_iiwa_link_7"),  # their meshes stay 31 mm apart
    ),
    # UniversalRobots/Universal_Robots_ROS2_Description at 2221ec0, meshes/ur5e/collision.
    "ur5e": ReadyShape(
        [-0.005, 0.105, 0.105, -0.185, -0.1, -0.1],
        [0.0756, 0.0856, 0.1104, 0.1216, 0.0655, 0.065, 0.0436],
    ),
}
