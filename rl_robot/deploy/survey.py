"""What was seen of a live rig. Times are seconds on the listener's clock."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from rl_robot.core.vectors import Vector


class Endpoint(NamedTuple):
    node: str  # its full name
    kind: str  # of message, as in sensor_msgs/msg/JointState
    qos_problem: str  # why it would not connect with our nodes, if so


class Topic(NamedTuple):
    key: str  # the setting that names it
    name: str
    kind: str  # that our nodes use
    peers: list[Endpoint]  # publishers of what we read, or subscribers to what we would send
    alternatives: list[str]  # other topics of that kind

    @property
    def can_connect(self) -> bool:
        return any(peer.kind == self.kind and not peer.qos_problem for peer in self.peers)


class Controller(NamedTuple):
    """A subscriber to the command."""

    node: str
    parameters: dict[str, Any]  # empty if it did not answer
    changed_tolerances: list[str]  # since it was configured, as far as is known
    robot_description: str  # the URDF in its namespace, if one is published


class JointMessage(NamedTuple):
    names: list[str]
    positions: list[float]
    stamp: float
    arrival: float


class Sighting(NamedTuple):
    frame: str
    stamp: float
    raw: Vector
    arrival: float


@dataclass(frozen=True)
class Survey:
    joints: Topic
    ball: Topic
    command: Topic
    slider: Topic | None
    commanders: list[str]  # the nodes that publish commands
    has_goal: bool  # whether the controller's action has one under way
    listeners: list[Controller]
    joint_messages: list[JointMessage]
    sightings: list[Sighting]
    speed_scaling: float  # a share; NaN if none came
    start: float
    end: float

    @property
    def has_rig(self) -> bool:
        return bool(self.joints.peers or self.ball.peers or self.command.peers)
