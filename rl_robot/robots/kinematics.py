"""Forward kinematics of a serial arm that carries a tool.

A pose is a polyline: the base, each joint's origin, the flange, the tool's face and its top.
"""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, new_record
from rl_robot.core.vectors import Vector, add, along, cross, load, scale, store, subtract
from rl_robot.robots.urdf import Chain, roll_pitch_yaw, rotation_of

MAX_JOINTS = 8
MAX_POINTS = MAX_JOINTS + 4
PER_JOINT = (float, MAX_JOINTS)

# Frames are turned so that every joint moves about, or along, its own z axis.
ARM = layout(
    joints=int,
    slides=(np.uint8, MAX_JOINTS),
    offsets=(float, (MAX_JOINTS, 3)),  # each joint's origin, in the previous joint's frame
    turns=(float, (MAX_JOINTS, 3, 3)),  # each joint's x, y and z axes, likewise
    tool=(float, (3, 3)),  # flange, face and top, in the last joint's frame
    normal=(float, 3),
)
POSE = layout(
    points=(float, (MAX_POINTS, 3)),
    axes=(float, (MAX_JOINTS, 3)),
    tool=(float, 3),  # the centre of its face
    normal=(float, 3),  # a unit vector
)


def build_arm(chain: Chain, position: Vector, normal: Vector, height: float) -> Record:
    """The ARM record of a chain, with the tool given in the flange's frame."""
    offsets, turns, previous = [], [], np.eye(3)
    for joint in chain.joints:
        onto_axis = rotation_of(roll_pitch_yaw(joint.axis))
        offsets.append(previous.T @ joint.origin[:3, 3])
        turns.append((previous.T @ joint.origin[:3, :3] @ onto_axis).T)
        previous = onto_axis
    flange, turn = previous.T @ chain.flange[:3, 3], previous.T @ chain.flange[:3, :3]
    face, facing = flange + turn @ position, turn @ normal / np.linalg.norm(normal)
    return new_record(
        ARM,
        joints=len(chain.joints),
        slides=[joint.slides for joint in chain.joints],
        offsets=offsets,
        turns=turns,
        tool=[flange, face, face + height * facing],
        normal=facing,
    )


def pose_at(arm: Record, positions: Array) -> Record:
    """A new POSE record for these joint positions."""
    pose = new_record(POSE)
    forward_kinematics(arm, np.array(positions, float), pose)
    return pose


@kernel
def forward_kinematics(arm: Record, positions: Array, pose: Record) -> None:
    """Write the pose for these joint positions."""
    x, y, z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    origin = (0.0, 0.0, 0.0)
    for joint in range(arm.joints):
        origin = add(origin, _turned(x, y, z, arm.offsets[joint]))
        turn = arm.turns[joint]
        x, y, z = _turned(x, y, z, turn[0]), _turned(x, y, z, turn[1]), _turned(x, y, z, turn[2])
        store(pose.points[joint + 1], origin)
        store(pose.axes[joint], z)
        if arm.slides[joint]:
            origin = along(origin, z, positions[joint])
        elif positions[joint] != 0.0:
            cosine, sine = math.cos(positions[joint]), math.sin(positions[joint])
            x, y = along(scale(x, cosine), y, sine), along(scale(y, cosine), x, -sine)
    for part in range(3):
        store(pose.points[arm.joints + 1 + part], add(origin, _turned(x, y, z, arm.tool[part])))
    store(pose.tool, load(pose.points[arm.joints + 2]))
    store(pose.normal, _turned(x, y, z, arm.normal[:]))


@helper
def motion_from_joint(arm: Record, pose: Record, joint: int, point: Vector) -> Vector:
    """The velocity of a point beyond `joint`, for unit speed of that joint."""
    axis = load(pose.axes[joint])
    if arm.slides[joint]:
        return axis
    return cross(axis, subtract(point, load(pose.points[joint + 1])))


@helper
def tool_velocity(arm: Record, pose: Record, velocities: Array) -> Vector:
    """The velocity of the tool's face for these joint velocities."""
    total = (0.0, 0.0, 0.0)
    for joint in range(arm.joints):
        total = along(
            total, motion_from_joint(arm, pose, joint, load(pose.tool)), velocities[joint]
        )
    return total


@helper
def _turned(x: Vector, y: Vector, z: Vector, local: Array) -> Vector:
    return along(along(scale(x, local[0]), y, local[1]), z, local[2])
