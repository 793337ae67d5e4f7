"""Keeps a node's name to one node on the network, which ROS itself does not.

A claim is a latched message. The middleware hands it to a newcomer without the holder's help, and
only while the holder lives, so a killed node that lingers in the graph blocks nothing.
"""

import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from rl_robot.ros.local_sockets import NameTakenError

ANSWER_TIME = 1.0  # s in which another node usually answers a newcomer
# s. Fast DDS often drops that answer, and the other is then unseen until it announces itself again,
# as it does every 3 s.
DISCOVERY_TIME = 4.0
LOOK_PERIOD = 0.05  # s
LATCHED = QoSProfile(depth=8, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HOLDS, WANTS = "holds", "wants"  # in alphabetical order, so that holding outranks wanting


class NameClaim:
    """A claim reads "STANDING TIME TOKEN HOST". Of two, the one that sorts first wins."""

    def __init__(self, full_name: str) -> None:
        self._name, self._topic = full_name, f"{full_name}/_claim"
        self._token = secrets.token_hex(8)
        self._claimant = f"{time.time_ns():020} {self._token} {socket.gethostname()}"

    @contextmanager
    def contest(self, listening_time: float) -> Iterator[None]:
        """Raises unless the name is free. The claim stands for as long as this is open."""
        node = Node(
            f"_claim_{self._token}",
            namespace=self._name,
            cli_args=["--ros-args", "-r", "/parameter_events:=~/parameter_events"],
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
            parameter_overrides=[Parameter("start_type_description_service", value=False)],
        )
        try:
            self._listen(node, listening_time)
            yield
        finally:
            node.destroy_node()

    def hold(self, node: Node) -> None:
        """If a split network has let two nodes start, the later one raises when they meet."""
        self._declare(node, HOLDS, lambda _: None)

    def _listen(self, node: Node, listening_time: float) -> None:
        heard_at: dict[str, float] = {}  # by claimant
        executor, ends_at = SingleThreadedExecutor(), time.monotonic() + listening_time
        executor.add_node(node)
        self._declare(node, WANTS, lambda claimant: heard_at.setdefault(claimant, time.monotonic()))
        while True:
            executor.spin_once(LOOK_PERIOD)
            now, claims = time.monotonic(), node.count_publishers(self._topic)
            # A rival that has only just been heard needs time to hear us and withdraw.
            is_settled = now > ends_at and all(now > at + ANSWER_TIME for at in heard_at.values())
            # One that stays seen and unheard is dead.
            if is_settled and (claims <= len(heard_at) or now > ends_at + DISCOVERY_TIME):
                break
        executor.shutdown()
        graph = node.get_node_names_and_namespaces()
        if claims == 1 and self._name in (f"{space.rstrip('/')}/{name}" for name, space in graph):
            raise NameTakenError(self._name, "another node")  # one that makes no claims

    def _declare(self, node: Node, standing: str, on_claimant: Callable[[str], object]) -> None:
        ours = f"{standing} {self._claimant}"

        def weigh(claim: String) -> None:
            if claim.data < ours:
                raise NameTakenError(self._name, f"a node on {claim.data.rpartition(' ')[2]}")
            on_claimant(claim.data.partition(" ")[2])

        node.create_subscription(String, self._topic, weigh, LATCHED)
        node.create_publisher(String, self._topic, LATCHED).publish(String(data=ours))
