"""The URDF that PyBullet loads: the arm's chain, with the tool on its flange."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.robots.urdf import link_of, locate, roll_pitch_yaw
from rl_robot.tasks.rig import Rig

TOOL_LINK = "rl_robot_tool"
TOOL_MASS = 0.05  # kg
TOOL_COLOUR = "0.15 0.4 0.85 1"
LINK_COLOURS = "0.55 0.57 0.62 1", "0.95 0.95 0.95 1"
MESH_FORMATS = (".obj", ".stl", ".dae")


class SimulatedArm(NamedTuple):
    urdf: bytes
    bodies: dict[str, int]  # for each link, how many moving joints lie between it and the base
    stand_ins: set[int]  # the bodies that are their capsules


def simulated_arm(rig: Rig, *, is_detailed: bool) -> SimulatedArm:
    """A body that has no geometry, or a mesh that cannot be used, gets its capsule.

    Without detail, links look as they collide, which loads and renders three times as fast.
    """
    robot = ElementTree.fromstring(rig.chain.urdf)
    folder = locate(rig.settings.rig.arm.urdf).parent
    chain = rig.chain.shifted(rig.link_shifts)
    shifts = [
        np.zeros(3),
        *np.array([joint.axis for joint in chain.joints]) * np.c_[rig.link_shifts],
    ]
    spans = [joint.origin[:3, 3] for joint in chain.joints] + [chain.flange[:3, 3]]
    starts = [chain.base] + [joint.child for joint in chain.joints]
    links = {link.attrib["name"]: link for link in robot.findall("link")}
    bodies = {chain.base: 0}
    for joint in robot.findall("joint"):  # parents come first
        parent = bodies[link_of(joint, "parent")]
        bodies[link_of(joint, "child")] = parent + (joint.get("type") != "fixed")
    solid, incomplete = set[int](), set[int]()
    for name, link in links.items():
        shapes = len(link.findall("collision"))
        _resolve_meshes(link, folder)
        if shapes:
            (solid if len(link.findall("collision")) == shapes else incomplete).add(bodies[name])
        if link.find("inertial") is None:
            _add_inertia(link, 0.0)
    stand_ins = set(range(len(starts))) - (solid - incomplete)
    for body in stand_ins:
        span, radius = spans[body], rig.link_radii[body]
        sizes = {"radius": radius, "length": np.linalg.norm(span)}
        centre, angles = shifts[body] + span / 2, roll_pitch_yaw(span)
        _add_shape(links[starts[body]], centre, angles, "capsule", **sizes)
    for index, link in enumerate(links.values()):
        if not is_detailed or link.find("visual") is None:
            _show_collision_shapes(link, LINK_COLOURS[index % 2])
    _add_tool(robot, rig)
    bodies[TOOL_LINK] = len(chain.joints)
    return SimulatedArm(bytes(ElementTree.tostring(robot)), bodies, stand_ins)


def _resolve_meshes(link: Element, folder: Path) -> None:
    for shape in [*link.findall("visual"), *link.findall("collision")]:
        mesh = shape.find("geometry/mesh")
        if mesh is not None:
            path = locate(mesh.get("filename", ""), folder)
            if path.is_file() and path.suffix.lower() in MESH_FORMATS:
                mesh.set("filename", str(path.absolute()))
            else:
                link.remove(shape)


def _show_collision_shapes(link: Element, colour: str) -> None:
    link[:] = [child for child in link if child.tag != "visual"]
    for collision in link.findall("collision"):
        visual = SubElement(link, "visual")
        visual.extend(collision)
        SubElement(SubElement(visual, "material", name=colour), "color", rgba=colour)


def _add_tool(robot: Element, rig: Rig) -> None:
    joint = SubElement(robot, "joint", name=f"{TOOL_LINK}_mount", type="fixed")
    SubElement(joint, "parent", link=rig.settings.rig.arm.flange)
    SubElement(joint, "child", link=TOOL_LINK)
    position, normal = rig.settings.rig.arm.tool_mount
    SubElement(joint, "origin", xyz=_text(position), rpy=_text(roll_pitch_yaw(np.array(normal))))
    tool = SubElement(robot, "link", name=TOOL_LINK)
    _add_inertia(tool, TOOL_MASS)
    for part in rig.tool.parts:
        _add_shape(tool, part.centre, part.angles, part.geometry, **part.sizes)
    _show_collision_shapes(tool, TOOL_COLOUR)


def _add_shape(
    link: Element, position: object, angles: object, shape: str, **sizes: object
) -> None:
    collision = SubElement(link, "collision")
    SubElement(collision, "origin", xyz=_text(position), rpy=_text(angles))
    SubElement(SubElement(collision, "geometry"), shape, {k: _text(v) for k, v in sizes.items()})


def _add_inertia(link: Element, mass: float) -> None:
    inertial, moment = SubElement(link, "inertial"), _text(mass * 0.03**2)
    SubElement(inertial, "mass", value=_text(mass))
    SubElement(inertial, "inertia", ixx=moment, iyy=moment, izz=moment, ixy="0", ixz="0", iyz="0")


def _text(numbers: object) -> str:
    values: Array = np.atleast_1d(np.asarray(numbers, float))
    return " ".join(map(repr, values.tolist()))
