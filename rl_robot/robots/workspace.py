"""Distances between the arm, the ball, the table and keep-out boxes.

Each stretch of a pose's polyline is a capsule. Nobody controls where a ball goes. One that is tied
to the tool counts as everything within its reach, and a free one does not count.
"""

import math
from itertools import combinations

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, new_record
from rl_robot.core.vectors import Vector, along, clip, dot, load, norm, subtract
from rl_robot.robots.kinematics import MAX_JOINTS, MAX_POINTS, motion_from_joint
from rl_robot.robots.settings import KeepOutBox

MAX_BOXES = 16
BOX_SAMPLES = 8  # stretches that a capsule is cut into, for its distance to a box
BRACKET_RADIUS = 0.01  # m, of what joins the tool to the flange
NEIGHBOUR_GAP = 0.08  # m; capsules this close at home are neighbours, kept apart by joint limits

WORKSPACE = layout(
    radii=(float, MAX_POINTS),
    ball_reach=float,
    clearance=float,
    box_count=int,
    boxes=(float, (MAX_BOXES, 2, 3)),
    pair_count=int,
    pairs=(int, (MAX_POINTS * MAX_POINTS // 2, 2)),
)
# travel[point, joint] bounds how far that joint and all later ones can move the point (m).
TRAVEL = (float, (MAX_POINTS, MAX_JOINTS + 1))


def build_workspace(
    link_radii: Array,
    tool_radius: float,
    ball_reach: float,
    clearance: float,
    boxes: list[KeepOutBox],
    home: Record,
) -> Record:
    """The WORKSPACE record. `home` is the pose at home."""
    radii = np.array([*link_radii, BRACKET_RADIUS, tool_radius])
    space = new_record(
        WORKSPACE,
        radii=radii,
        ball_reach=ball_reach,
        clearance=clearance,
        box_count=len(boxes),
        boxes=np.reshape([(box.low, box.high) for box in boxes], (-1, 2, 3)),
    )
    for first, second in combinations(range(len(radii)), 2):
        is_rigid = first >= len(link_radii) - 1
        if not is_rigid and _capsule_gap(space, home, first, second) > NEIGHBOUR_GAP:
            space.pairs[space.pair_count] = first, second
            space.pair_count += 1
    return space


@helper
def bound_travel(arm: Record, pose: Record, half_range: Array, travel: Array) -> None:
    """Fill `travel` for joints that each move by up to `half_range` from `pose`.

    Move the joints one by one from the base outwards: each finds the later ones still as in
    `pose`, so a point moves by no more than its lever in `pose` times the joint's half_range.
    """
    for point in range(arm.joints + 4):
        total = 0.0
        for joint in range(arm.joints - 1, -1, -1):
            if joint + 1 < point and half_range[joint] > 0.0:
                lever = motion_from_joint(arm, pose, joint, load(pose.points[point]))
                total += half_range[joint] * norm(lever)
            travel[point, joint] = total


@kernel
def free_room(arm: Record, space: Record, pose: Record, travel: Array) -> float:
    """A lower bound on the room left beyond the clearance, for all poses within `travel` (m)."""
    face = arm.joints + 2
    ball_reach = space.ball_reach + travel[face, 0]
    # A first joint that turns about the vertical moves nothing towards the table.
    lifting = 1 if abs(pose.axes[0, 2]) > 1 - 1e-12 and not arm.slides[0] else 0
    room = pose.tool[2] - space.ball_reach - travel[face, lifting]
    for box in range(space.box_count):
        room = min(room, _box_distance(space.boxes[box], load(pose.tool)) - ball_reach)
    for capsule in range(1, arm.joints + 3):  # the first stands on the table and never moves
        start, end = load(pose.points[capsule]), load(pose.points[capsule + 1])
        radius = space.radii[capsule] + max(travel[capsule, 0], travel[capsule + 1, 0])
        lowest = min(start[2] - travel[capsule, lifting], end[2] - travel[capsule + 1, lifting])
        if capsule > lifting:
            room = min(room, lowest - space.radii[capsule])
        span = subtract(end, start)
        for box in range(space.box_count):
            for sample in range(BOX_SAMPLES):
                centre = along(start, span, (sample + 0.5) / BOX_SAMPLES)
                stretch = norm(span) / (2 * BOX_SAMPLES)
                room = min(room, _box_distance(space.boxes[box], centre) - stretch - radius)
    for pair in range(space.pair_count):
        first, second = space.pairs[pair, 0], space.pairs[pair, 1]
        # Earlier joints move both capsules as one body, unless a slider stretches the first.
        joint = first - 1 if first > 0 and arm.slides[first - 1] else first
        relative = max(travel[second, joint], travel[second + 1, joint])
        room = min(room, _capsule_gap(space, pose, first, second) - relative)
    return float(room - space.clearance)


@helper
def distance_to_arm(arm: Record, space: Record, pose: Record, point: Vector) -> float:
    """From a point to the surface of the links and the tool's bracket (m)."""
    nearest = math.inf
    for capsule in range(arm.joints + 2):
        start = load(pose.points[capsule])
        span, offset = subtract(load(pose.points[capsule + 1]), start), subtract(point, start)
        share = clip(dot(offset, span) / (dot(span, span) + 1e-18), 0.0, 1.0)
        nearest = min(nearest, norm(along(offset, span, -share)) - space.radii[capsule])
    return nearest


@helper
def _box_distance(box: Array, point: Vector) -> float:
    nearest = (
        clip(point[0], box[0, 0], box[1, 0]),
        clip(point[1], box[0, 1], box[1, 1]),
        clip(point[2], box[0, 2], box[1, 2]),
    )
    return norm(subtract(point, nearest))


@helper
def _capsule_gap(space: Record, pose: Record, first: int, second: int) -> float:
    """The nearest points of two lines, clamped to one segment, the other, and the first again."""
    start, other_start = load(pose.points[first]), load(pose.points[second])
    u = subtract(load(pose.points[first + 1]), start)
    v = subtract(load(pose.points[second + 1]), other_start)
    offset = subtract(start, other_start)
    uu, vv, uv = dot(u, u) + 1e-18, dot(v, v) + 1e-18, dot(u, v)
    uo, vo = dot(u, offset), dot(v, offset)
    s = clip((uv * vo - vv * uo) / max(uu * vv - uv * uv, 1e-30), 0.0, 1.0)
    t = clip((uv * s + vo) / vv, 0.0, 1.0)
    s = clip((uv * t - uo) / uu, 0.0, 1.0)
    gap = norm(along(along(offset, u, s), v, -t))
    return float(gap - space.radii[first] - space.radii[second])
