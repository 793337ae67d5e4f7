"""Read the serial chain of a URDF."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import pybullet_data

from rl_robot.config.loader import expand_home
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes
from rl_robot.robots.arm_shape import ArmShape


@dataclass(frozen=True)
class Joint:
    """A moving joint. Limits that the URDF leaves out are infinite."""

    name: str
    child: str
    origin: Array  # (4, 4), from the previous moving joint's child link, or from the base
    axis: Array  # (3,), a unit vector
    slides: bool
    lower: float
    upper: float
    velocity: float
    effort: float
    # Near its ends, Franka's FR3 allows sqrt(2 * end_deceleration * distance) - end_offset.
    end_deceleration: float
    end_offset: float


@dataclass(frozen=True)
class Chain:
    """The path from a base link to a flange link."""

    base: str
    joints: list[Joint]
    flange: Array  # (4, 4), from the last moving joint's child link
    urdf: str  # a URDF of this path alone, with the links that are fixed to it
    shape: ArmShape | None = None  # `arm_reader` adds it

    def shifted(self, shifts: Sequence[float]) -> "Chain":
        """The same kinematics, with each joint's frame slid along its axis."""
        joints = []
        undo: Array = np.eye(4)
        for joint, shift in zip(self.joints, shifts, strict=True):
            slide = np.eye(4)
            slide[:3, 3] = shift * joint.axis
            joints.append(replace(joint, origin=undo @ joint.origin @ slide))
            undo = np.linalg.inv(slide)
        return replace(self, joints=joints, flange=undo @ self.flange)


@dataclass(frozen=True)
class Tree:
    """A URDF's elements, sorted by their place in the chain."""

    robot: Element
    links: list[Element]  # from base to flange
    joints: list[Element]  # between those
    joints_above: list[Element]  # from the root to the base
    foot: Element  # the last of `links` that never moves
    # By a link's name, the joints and links that hang on it, off the path. Those beyond the flange
    # are left off, and so are those below the foot, which are furniture.
    branches: dict[str, list[tuple[Element, Element]]]


def locate(address: str, folder: Path = Path()) -> Path:
    """Turn a path relative to `folder`, or a `package://` address, into a path."""
    if not address.startswith("package://"):
        return folder / expand_home(address.removeprefix("file://"))
    package, _, rest = address.removeprefix("package://").partition("/")
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    roots = [
        *(Path(prefix) / "share" for prefix in prefixes),
        Path(pybullet_data.getDataPath()).parent,
        Path(__file__).parents[2],
        folder,
        *folder.absolute().parents,
    ]
    candidates = (root / package / rest for root in roots)
    return next((path for path in candidates if path.exists()), Path(address))


def read_urdf(address: str) -> bytes:
    return read_bytes(locate(address), 8 * MEBIBYTE)


def read_chain(address: str, base: str | None, flange: str) -> Chain:
    """Read the chain from the URDF file at `address`."""
    return parse_chain(read_urdf(address), base, flange, address)


def parse_chain(urdf: str | bytes, base: str | None, flange: str, source: str) -> Chain:
    """Extract the chain from a URDF's content. `source` names it in errors."""
    with blamed_on_urdf(source):
        return chain_of(parse_tree(urdf, base, flange))


@contextmanager
def blamed_on_urdf(source: str) -> Iterator[None]:
    """Turn what reading a bad URDF raises into an InputError."""
    try:
        yield
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{source}: {error}. Check rig.arm, and expand any xacro.") from error


def parse_tree(urdf: str | bytes, base: str | None, flange: str) -> Tree:
    robot = ElementTree.fromstring(urdf)
    links, joints = _path(robot, base, flange)
    joints_above = _path(robot, None, links[0].attrib["name"])[1]
    foot = next((at for at, each in enumerate(joints) if each.get("type") != "fixed"), len(joints))
    off_path = {link.get("name"): link for link in robot.findall("link") if link not in links}
    branches: dict[str, list[tuple[Element, Element]]] = {}
    parents = [link.attrib["name"] for link in links[foot:-1]]
    for parent in parents:  # which grows, while each link is taken only once
        for joint in robot.findall("joint"):
            child = link_of(joint, "child")
            is_furniture = parent == parents[0] and joint.get("type") != "fixed"
            if child in off_path and link_of(joint, "parent") == parent and not is_furniture:
                branches.setdefault(parent, []).append((joint, off_path.pop(child)))
                parents.append(child)
    return Tree(robot, links, joints, joints_above, links[foot], branches)


def chain_of(tree: Tree) -> Chain:
    joints, transform = [], np.eye(4)
    for element in tree.joints:
        transform = transform @ origin_of(element)
        if element.get("type") != "fixed":
            if element.find("mimic") is not None:
                raise ValueError(f"joint {element.get('name')!r} mimics another")
            joints.append(moving_joint(element, transform))
            transform = np.eye(4)
    links, elements = list(tree.links), list(tree.joints)
    for link in links:  # which grows
        for joint, child in tree.branches.get(link.attrib["name"], ()):
            if joint.get("type") == "fixed":
                links.append(child)
                elements.append(joint)
    trimmed = Element("robot", name=tree.robot.get("name", "arm"))
    trimmed.extend([*tree.robot.findall("material"), *links, *elements])
    text = ElementTree.tostring(trimmed, "unicode")
    return Chain(links[0].attrib["name"], joints, transform, text)


def rotation_about(axis: int, angle: float) -> Array:
    """The (3, 3) rotation about a coordinate axis."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.eye(3)
    rotation[first, first] = rotation[second, second] = np.cos(angle)
    rotation[second, first], rotation[first, second] = np.sin(angle), -np.sin(angle)
    return rotation


def roll_pitch_yaw(direction: Array) -> Array:
    """URDF angles of a frame whose z axis points along `direction`."""
    x, y, z = direction
    return np.array([0.0, np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)])


def rotation_of(angles: Array) -> Array:
    """The (3, 3) rotation that URDF's roll, pitch and yaw stand for."""
    roll, pitch, yaw = angles
    return np.asarray(rotation_about(2, yaw) @ rotation_about(1, pitch) @ rotation_about(0, roll))


def _path(robot: Element, base: str | None, flange: str) -> tuple[list[Element], list[Element]]:
    """The links and the joints from base to flange, in that order."""
    if robot.tag != "robot":
        raise ValueError(f"this is no URDF: it begins with <{robot.tag[:40]}>, not <robot>")
    links = {link.get("name"): link for link in robot.findall("link")}
    joint_above = {link_of(joint, "child"): joint for joint in robot.findall("joint")}
    parents = Counter(link_of(joint, "child") for joint in robot.findall("joint"))
    names, joints = [flange], []
    while names[-1] != base and names[-1] in joint_above:
        joints.append(joint_above.pop(names[-1]))  # popped, so that a loop ends
        names.append(link_of(joints[-1], "parent"))
    for name in names:
        if name not in links:
            raise ValueError(f"there is no link {name!r}")
        if parents[name] > 1 or (name == names[-1] and name in names[:-1]):
            raise ValueError(f"link {name!r} is in a loop, or the child of two joints")
    if len({joint.get("name") for joint in joints}) < len(joints):
        raise ValueError("two joints have the same name")
    if base is not None and names[-1] != base:
        raise ValueError(f"no chain leads from link {base!r} to {flange!r}")
    return [links[name] for name in reversed(names)], joints[::-1]


def link_of(joint: Element, role: str) -> str:
    """The name of a joint's `parent` or `child`."""
    element = joint.find(role)
    if element is None:
        raise ValueError(f"joint {joint.get('name')!r} has no {role}")
    return element.get("link", "")


def triple(element: Element | None, key: str, default: str = "0 0 0") -> Array:
    text = default if element is None else element.get(key, default)
    values = np.array(text.split(), float)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise ValueError(f'{key}="{text}" is not three numbers')
    return values


def _number(attributes: Mapping[str, str], key: str, default: float = 0.0) -> float:
    value = float(attributes.get(key, default))
    if np.isnan(value):  # every comparison with it would pass
        raise ValueError(f'{key}="{attributes[key]}" is not a number')
    return value


def origin_of(element: Element) -> Array:
    """The (4, 4) transform of a joint's or a shape's `origin`."""
    origin, transform = element.find("origin"), np.eye(4)
    transform[:3, :3] = rotation_of(triple(origin, "rpy"))
    transform[:3, 3] = triple(origin, "xyz")
    return transform


def moving_joint(element: Element, origin: Array) -> Joint:
    name, kind = element.get("name", ""), element.get("type")
    axis = triple(element.find("axis"), "xyz", "1 0 0")
    if kind not in ("revolute", "continuous", "prismatic"):
        raise ValueError(f"joint {name!r} is no revolute or prismatic joint")
    if not 0 < np.linalg.norm(axis) < np.inf:
        raise ValueError(f"joint {name!r} has no axis")
    limits, ends = (
        next((child.attrib for child in element.findall(tag)), {})
        for tag in ("limit", "position_based_velocity_limits")
    )
    endless = kind == "continuous"
    return Joint(
        name=name,
        child=link_of(element, "child"),
        origin=origin,
        axis=axis / np.linalg.norm(axis),
        slides=kind == "prismatic",
        lower=-np.inf if endless else _number(limits, "lower"),
        upper=np.inf if endless else _number(limits, "upper"),
        # CAD exporters write zero for a limit that they do not know.
        velocity=_number(limits, "velocity") or np.inf,
        effort=_number(limits, "effort") or np.inf,
        end_deceleration=_number(ends, "deceleration_limit", np.inf),
        end_offset=_number(ends, "velocity_offset"),
    )
