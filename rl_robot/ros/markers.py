"""The simulated rig, as RViz markers. They need no TF and no meshes."""

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from rl_robot.core.arrays import Array
from rl_robot.core.vectors import along
from rl_robot.deploy.motion import procedure_of
from rl_robot.robots.kinematics import pose_at
from rl_robot.simulation.bullet import BulletRig

FLAT_TOOL = 0.01  # m, the thickness of one that has no height


def rig_markers(world: BulletRig, positions: Array, frame: str) -> MarkerArray:
    rig, tool, ball = world.rig, world.tool, world.ball
    pose, face = pose_at(rig.record.arm, positions), len(positions) + 2
    tool_name, line_name = procedure_of(rig).marker_names
    axis = [tool.position, along(tool.position, tool.normal, rig.tool.height or -FLAT_TOOL)]
    lines, ball_width = rig.task.lines(ball, tool.position), 2 * rig.settings.rig.ball_radius
    shapes = [
        ("arm", Marker.LINE_STRIP, pose.points[: face + 1], 0.05, (0.9, 0.9, 0.9, 1.0)),
        ("joints", Marker.SPHERE_LIST, pose.points[: face - 1], 0.09, (0.4, 0.4, 0.45, 1.0)),
        (tool_name, Marker.ARROW, axis, 2 * rig.tool.radius, (0.15, 0.4, 0.85, 0.6)),
        *((line_name, Marker.LINE_STRIP, line, 0.003, (0.9, 0.9, 0.6, 1.0)) for line in lines),
        ("ball", Marker.SPHERE_LIST, [ball.position], ball_width, (0.9, 0.15, 0.1, 1.0)),
    ]
    markers: list[Marker] = []
    for name, kind, points, size, colour in shapes:
        marker = Marker(ns=name, id=sum(each.ns == name for each in markers), type=kind)
        marker.header.frame_id = frame
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in np.asarray(points).tolist()]
        marker.scale.x = size
        if kind != Marker.LINE_STRIP:
            # An arrow with next to no head is a cylinder between two points.
            marker.scale.y, marker.scale.z = size, 1e-4 if kind == Marker.ARROW else size
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = colour
        markers.append(marker)
    return MarkerArray(markers=markers)
