"""A URDF's collision geometry, gathered into the bodies of a chain.

Geometry is held as spheres, rows of x, y, z and radius, whose convex hull encloses it.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.robots.urdf import Chain, Tree, locate, moving_joint, origin_of, triple

CIRCLE_POINTS = 128  # round a cylinder; their polygon falls short by 0.03% of its radius
SUNK = 0.001  # m above the table, up to which geometry is part of the table
RAISED = 0.01  # m above the base link, from which an arm stands on something


@dataclass
class Body:
    """The links between two moving joints, in the frame of the first of them."""

    name: str
    spheres: dict[str, Array] = field(default_factory=dict)  # by link
    unread: dict[str, str] = field(default_factory=dict)  # by link, the reason
    hung_links: set[str] = field(default_factory=set)  # those that are off the chain
    floor: float = -np.inf  # m; a shape that reaches no higher is left out

    def add(self, link: Element, pose: Array, folder: Path) -> None:
        name = link.get("name", "")
        if link.find("collision") is None and link.find("visual") is not None:
            self.unread[name] = f"{name} has no collision geometry"
        for collision in link.findall("collision"):
            try:
                self.place(name, _spheres(collision, folder), pose @ origin_of(collision))
            except ValueError as error:
                self.unread[name] = f"{name} has {error}"

    def place(self, link: str, spheres: Array, pose: Array) -> None:
        placed = np.c_[spheres[:, :3] @ pose[:3, :3].T + pose[:3, 3], spheres[:, 3]]
        if (placed[:, 2] + placed[:, 3]).max() > self.floor:
            self.spheres[link] = np.vstack([self.spheres.get(link, placed[:0]), placed])


def read_bodies(tree: Tree, chain: Chain, folder: Path) -> list[Body]:
    """One for the base, and one for each moving joint. Meshes are found from `folder`."""
    bodies, pose = [Body(chain.base, floor=SUNK)], np.eye(4)
    for joint, link in zip([None, *tree.joints], tree.links, strict=True):
        name = link.attrib["name"]
        if joint is not None and joint.get("type") == "fixed":
            pose = pose @ origin_of(joint)
        elif joint is not None:
            bodies, pose = [*bodies, Body(name)], np.eye(4)
        body = bodies[-1]
        if link is tree.foot and pose[2, 3] > RAISED and not (body.spheres or body.unread):
            body.unread[body.name] = (
                f"{name} is {pose[2, 3]:.3f} m above {body.name}, on nothing that the URDF "
                f"describes (if it stands on a table, give rig.arm.base={name})"
            )
        body.add(link, pose, folder)
        _add_branches(body, tree, name, pose, folder)
    for body in bodies:
        if not (body.spheres or body.unread):
            body.unread[body.name] = f"{body.name} has no collision geometry"
    return bodies


def _add_branches(body: Body, tree: Tree, parent: str, pose: Array, folder: Path) -> None:
    """What hangs on a link, off the chain. Where a joint moves it, all that it can reach."""
    for joint, link in tree.branches.get(parent, ()):
        name, origin = link.attrib["name"], pose @ origin_of(joint)
        is_fixed = joint.get("type") == "fixed"
        part, frame = (body, origin) if is_fixed else (Body(name), np.eye(4))
        body.hung_links.add(name)
        part.add(link, frame, folder)
        _add_branches(part, tree, name, frame, folder)
        if not is_fixed:
            body.unread |= part.unread
            for each, spheres in part.spheres.items():
                try:
                    body.place(each, _swept(joint, spheres), origin)
                except ValueError as error:
                    body.unread[each] = f"{each} may be anywhere: {error}"


def _swept(element: Element, spheres: Array) -> Array:
    joint = moving_joint(element, np.eye(4))
    if joint.slides:
        slide = np.r_[joint.axis, 0]
        return np.vstack([spheres + end * slide for end in (joint.lower, joint.upper)])
    on_axis = np.outer(spheres[:, :3] @ joint.axis, joint.axis)
    reach = np.linalg.norm(spheres[:, :3] - on_axis, axis=1) + spheres[:, 3]
    return np.column_stack([on_axis, reach])


def _spheres(collision: Element, folder: Path) -> Array:
    shape = collision.find("geometry/*")
    if shape is None:
        raise ValueError("an empty collision element")
    radius = 0.0
    match shape.tag:
        case "mesh":
            centres = _mesh(shape.get("filename", ""), folder) * triple(shape, "scale", "1 1 1")
        case "box":
            centres = triple(shape, "size", "") / 2 * list(itertools.product((-1, 1), repeat=3))
        case "cylinder":
            centres = np.array(list(_end_circles(_size(shape, "radius"), _size(shape, "length"))))
        case "capsule":
            centres = np.outer((-0.5, 0.5), (0, 0, _size(shape, "length")))
            radius = _size(shape, "radius")
        case "sphere":
            centres, radius = np.zeros((1, 3)), _size(shape, "radius")
        case _:
            raise ValueError(f"a <{shape.tag[:40]}>, which is no shape of URDF")
    return np.column_stack([centres, np.full(len(centres), radius)])


def _size(shape: Element, key: str) -> float:
    value = float(shape.get(key, "nan"))
    if not 0 <= value < np.inf:
        raise ValueError(f"a {shape.tag} with no {key}")
    return value


def _end_circles(radius: float, length: float) -> Iterator[tuple[float, float, float]]:
    for angle in np.linspace(0, 2 * np.pi, CIRCLE_POINTS, endpoint=False):
        for height in (-length / 2, length / 2):
            yield radius * np.cos(angle), radius * np.sin(angle), height


def _mesh(address: str, folder: Path) -> Array:
    path = locate(address, folder)
    if not path.is_file():
        raise ValueError(f"a mesh that cannot be found, {address}")
    return _vertices(path.absolute(), path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=64)
def _vertices(path: Path, _modified: int) -> Array:
    import trimesh  # slow, and the ready arms never need it

    try:
        scene = trimesh.load_scene(path, process=False, skip_materials=True)
        to_metres = trimesh.units.unit_conversion(scene.units or "meters", "meters")
        vertices: Array = np.asarray(scene.to_mesh().vertices) * to_metres
    except Exception as error:  # each format's parser has errors of its own
        raise ValueError(f"a mesh that cannot be read, {path}") from error
    if not (len(vertices) and np.isfinite(vertices).all()):
        raise ValueError(f"a mesh that cannot be read, {path}")
    return vertices
