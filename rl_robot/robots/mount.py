"""Whether a URDF stands its arm upright. Gravity points down the z axis of its root."""

import functools

import numpy as np

from rl_robot.robots.urdf import Chain, Tree, origin_of

MAX_TILT = 0.01  # rad


def mount_fault(tree: Tree, chain: Chain) -> str:
    """Empty, or the user's message."""
    base = functools.reduce(np.matmul, map(origin_of, tree.joints_above), np.eye(4))
    below = tree.joints[: tree.links.index(tree.foot)]
    foot = functools.reduce(np.matmul, map(origin_of, below), base)
    first = base @ chain.joints[0].origin
    # CAD exporters often give a foot another axis than z as its up, and turn it by a fixed joint.
    is_turned_upright = abs(first[2, :3] @ chain.joints[0].axis) > np.cos(MAX_TILT) and first[
        2, 3
    ] > foot[2, 3] + np.hypot(*(first - foot)[:2, 3])
    frames = {chain.base: base} | ({} if is_turned_upright else {tree.foot.attrib["name"]: foot})
    for link, frame in frames.items():
        tilt = np.arccos(np.clip(frame[2, 2], -1, 1))
        if tilt > MAX_TILT:
            return (
                f"rig.arm.urdf: it mounts {link} with its z axis {np.degrees(tilt):.1f}° from "
                "straight up. Ceiling, wall and tilted mounts are not supported. Stand the arm "
                "upright, and say so in the URDF."
            )
    return ""
