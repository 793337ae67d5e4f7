"""Asks the controller behind a command topic how it is set up, without ever blocking."""

import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import String

from rl_robot.deploy.survey import Controller
from rl_robot.deploy.tolerance_record import ToleranceRecord

PATIENCE = 3.0  # s for discovery, and for each answer
EVENT_NODE_AT = 16  # bytes into a ParameterEvent: after encapsulation, stamp and the name's length
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
UNDER_WAY = GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING


class ControllerReader:
    """Call `poll` often. `listeners` is None while a reading is under way."""

    def __init__(self, node: Node, topic: str) -> None:
        """`topic` is a full name."""
        self._node, self._topic = node, topic
        self.listeners: list[Controller] | None = []
        self._peers: dict[tuple[str, str], _Peer] = {}
        self._reading: Iterator[None] = iter(())
        node.create_subscription(
            ParameterEvent, "/parameter_events", self._on_event, qos_profile_sensor_data, raw=True
        )

    @property
    def has_goal(self) -> bool:
        return any(peer.has_goal for peer in self._peers.values())

    def discover(self) -> None:
        """Begin a reading if the topic's subscribers have changed."""
        infos = self._node.get_subscriptions_info_by_topic(self._topic)
        # The controller subscribes when it is configured, which is when it takes its tolerances.
        found = {(node_name(each), bytes(each.endpoint_gid).hex()) for each in infos}
        # A bag recorder may listen too, but only the controller has the topic below its own name.
        found = {each for each in found if self._topic.startswith(f"{each[0]}/")} or found
        if found != self._peers.keys():
            for gone in self._peers.keys() - found:
                self._peers.pop(gone).close()
            for new in found - self._peers.keys():
                self._peers[new] = _Peer(self._node, self._topic, *new)
            self.read_again()

    def read_again(self) -> None:
        self.listeners, self._reading = None, self._read()

    def poll(self) -> None:
        next(self._reading, None)

    def _read(self) -> Iterator[None]:
        listeners = []
        for peer in self._peers.values():
            listeners.append((yield from peer.read()))
        self.listeners = listeners

    def _on_event(self, data: bytes) -> None:
        """Not decoded, since any node may send hundreds of parameters in mid-motion."""
        if any(data.startswith(f"{name}\0".encode(), EVENT_NODE_AT) for name, _ in self._peers):
            self.read_again()


class _Peer:
    """One subscriber to the command."""

    def __init__(self, node: Node, topic: str, name: str, subscription: str) -> None:
        self._node, self._name, self._record = node, name, ToleranceRecord(name, subscription)
        self._discovered_by = time.monotonic() + PATIENCE
        self.has_goal, self._description = False, ""
        self._list = node.create_client(ListParameters, f"{name}/list_parameters")
        self._get = node.create_client(GetParameters, f"{name}/get_parameters")
        self._description_topic = f"{name.rpartition('/')[0]}/robot_description"
        listen = node.create_subscription
        self._subscriptions = [listen(String, self._description_topic, self._on_urdf, LATCHED)]
        for prefix in {name, topic.rpartition("/")[0]}:
            goals = f"{prefix}/follow_joint_trajectory/_action/status"
            self._subscriptions.append(listen(GoalStatusArray, goals, self._on_goals, LATCHED))

    def close(self) -> None:
        for client in (self._list, self._get):
            self._node.destroy_client(client)
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def read(self) -> Generator[None, None, Controller]:
        """Listed first, since asking for one that does not exist spoils the whole answer."""
        parameters = {}
        if listed := (yield from self._ask(self._list)):
            names = listed.result.names
            answer = yield from self._ask(self._get, names=names)
            if answer and len(answer.values) == len(names):
                values = map(parameter_value_to_python, answer.values)
                parameters = dict(zip(names, values, strict=True))
        if self._node.count_publishers(self._description_topic):
            yield from _wait(lambda: bool(self._description), self._discovered_by)
        changed = self._record.changed(parameters)
        return Controller(self._name, parameters, changed, self._description)

    def _ask(self, client: Any, **request: Any) -> Generator[None, None, Any]:
        """It asks again, since an answer is lost if the other side has not yet found this one."""
        yield from _wait(client.service_is_ready, self._discovered_by)
        for _ in range(3 if client.service_is_ready() else 0):
            answer = client.call_async(client.srv_type.Request(**request))
            yield from _wait(answer.done, time.monotonic() + PATIENCE / 3)
            if answer.done():
                return answer.result()
            client.remove_pending_request(answer)
        return None

    def _on_urdf(self, message: String) -> None:
        self._description = message.data

    def _on_goals(self, message: GoalStatusArray) -> None:
        self.has_goal = any(goal.status in UNDER_WAY for goal in message.status_list)


def _wait(condition: Callable[[], bool], deadline: float) -> Iterator[None]:
    while not condition() and time.monotonic() < deadline:
        yield


def node_name(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
