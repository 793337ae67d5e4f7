"""Latched topics of bytes, through the middleware."""

import array
from collections.abc import Callable

from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import UInt8MultiArray


class RosTopics:
    def __init__(self, node: Node) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._executor.add_node(node)
        self._publishers: dict[str, Publisher] = {}

    def sender(self, name: str, depth: int) -> Callable[[bytes], None]:
        publisher = self._node.create_publisher(UInt8MultiArray, name, _kept(depth))
        self._publishers[name] = publisher

        def send(data: bytes) -> None:
            message = UInt8MultiArray()
            message.data = array.array("B", data)
            publisher.publish(message)

        return send

    def stop_sending(self, name: str) -> None:
        self._node.destroy_publisher(self._publishers.pop(name))

    def listen(self, name: str, depth: int, keep: Callable[[bytes], None]) -> None:
        self._node.create_subscription(
            UInt8MultiArray, name, lambda message: keep(message.data.tobytes()), _kept(depth)
        )

    def count_senders(self, name: str) -> int:
        return int(self._node.count_publishers(name))

    def deliver(self, timeout: float) -> None:
        self._executor.spin_once(timeout)

    def flush(self, name: str) -> None:
        self._publishers[name].wait_for_all_acked(Duration(seconds=1))


def _kept(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
