"""The simulated rig, as RViz markers. They need no TF and no meshes."""

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from rl_robot.core.arrays import Array
from rl_robot.robots.kinematics import pose_at
from rl_robot.simulation.bullet import BulletRig


def rig_markers(world: BulletRig, positions: Array, frame: str) -> MarkerArray:
    parts, pose = world.rig.settings.rig, pose_at(world.rig.record.arm, positions)
    floor, cup_width = len(positions) + 2, 2 * (parts.cup_radius + parts.cup_wall)
    shapes = {
        "arm": (Marker.LINE_STRIP, pose.points[: floor + 1], 0.05, (0.9, 0.9, 0.9, 1.0)),
        "joints": (Marker.SPHERE_LIST, pose.points[: floor - 1], 0.09, (0.4, 0.4, 0.45, 1.0)),
        "cup": (Marker.ARROW, pose.points[floor : floor + 2], cup_width, (0.15, 0.4, 0.85, 0.6)),
        "string": (Marker.LINE_STRIP, [world.tool, world.ball], 0.003, (0.9, 0.9, 0.6, 1.0)),
        "ball": (Marker.SPHERE_LIST, [world.ball], 2 * parts.ball_radius, (0.9, 0.15, 0.1, 1.0)),
    }
    markers = []
    for name, (kind, points, size, colour) in shapes.items():
        marker = Marker(ns=name, type=kind)
        marker.header.frame_id = frame
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in np.asarray(points).tolist()]
        marker.scale.x = size
        if kind != Marker.LINE_STRIP:
            # An arrow with next to no head is a cylinder between two points.
            marker.scale.y, marker.scale.z = size, 1e-4 if kind == Marker.ARROW else size
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = colour
        markers.append(marker)
    return MarkerArray(markers=markers)
