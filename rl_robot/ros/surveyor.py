"""Listens to a live rig.

It has no command publisher, so it cannot move the arm. Nor does it subscribe to commands, or
policy_node would take it for a controller.
"""

import math
import secrets
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.duration import Infinite
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import LivelinessPolicy, QoSCompatibility, QoSProfile, qos_check_compatible
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory

from rl_robot.config.settings import Settings
from rl_robot.deploy.attempt_log import type_name
from rl_robot.deploy.survey import Endpoint, JointMessage, Sighting, Survey, Topic
from rl_robot.ros.clocks import timeline_of
from rl_robot.ros.controller_reader import ControllerReader, node_name
from rl_robot.ros.driver_link import SENSOR_QOS, SIGHTING_TYPES, point_of
from rl_robot.ros.process import confined, stay_on_this_machine

PATIENCE = 3.0  # s for discovery
# ROS's default, spelt as discovery reports it: an unset deadline would not match an endless one.
COMMAND_QOS = QoSProfile(
    depth=1,
    deadline=Infinite,
    liveliness=LivelinessPolicy.AUTOMATIC,
    liveliness_lease_duration=Infinite,
)
# Deep, so that a pause of this process does not look like a gap in the stream.
LISTENING_QOS = QoSProfile(depth=1000, reliability=SENSOR_QOS.reliability)


def survey_rig(settings: Settings, namespace: str, duration: float) -> Survey:
    """Listen for `duration` seconds, on the topics that a node in `namespace` would use."""
    if namespace.strip("/").partition("/")[0] == "sim":
        stay_on_this_machine()
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    name = f"doctor_{secrets.token_hex(4)}"
    node = Node(name, namespace=namespace, context=context, start_parameter_services=False)
    try:
        return _Surveyor(node, settings).survey(duration)
    finally:
        node.destroy_node()
        context.try_shutdown()


class _Surveyor:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._node, self._timeline = node, timeline_of(node)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._driver, self._sensor = settings.driver, settings.ball_sensor
        self._sighting_type = SIGHTING_TYPES[self._sensor.message]
        self._joint_messages: list[JointMessage] = []
        self._sightings: list[Sighting] = []
        self._speed_scaling = math.nan
        command = node.resolve_topic_name(confined(node, self._driver.trajectory))
        self._reader = ControllerReader(node, command)
        self._listen(JointState, self._driver.joint_states, self._on_joints)
        self._listen(self._sighting_type, self._sensor.topic, self._on_ball)
        if self._driver.speed_scaling:
            self._listen(Float64, self._driver.speed_scaling, self._on_slider)

    def survey(self, duration: float) -> Survey:
        driver, node = self._driver, self._node
        self._spin(PATIENCE, lambda: bool(self._joint_messages and self._sightings))
        self._reader.discover()  # early, so that its latched topics have time to arrive
        self._joint_messages, self._sightings, start = [], [], self._timeline.now()
        self._spin(duration)
        end = self._timeline.now()
        joint_messages, sightings = self._joint_messages.copy(), self._sightings.copy()
        command = self._topic("driver.trajectory", driver.trajectory, JointTrajectory)
        self._reader.discover()
        while self._reader.listeners is None:
            self._spin(0.01)
        slider = driver.speed_scaling
        return Survey(
            joints=self._topic("driver.joint_states", driver.joint_states, JointState),
            ball=self._topic("ball_sensor.topic", self._sensor.topic, self._sighting_type),
            command=command,
            slider=self._topic("driver.speed_scaling", slider, Float64) if slider else None,
            commanders=list(map(node_name, node.get_publishers_info_by_topic(command.name))),
            has_goal=self._reader.has_goal,
            listeners=self._reader.listeners,
            joint_messages=joint_messages,
            sightings=sightings,
            speed_scaling=self._speed_scaling,
            start=start,
            end=end,
        )

    def _topic(self, key: str, name: str, kind: type) -> Topic:
        node, is_command = self._node, kind is JointTrajectory
        name = node.resolve_topic_name(confined(node, name))
        find = (
            node.get_subscriptions_info_by_topic
            if is_command
            else node.get_publishers_info_by_topic
        )
        peers = []
        for info in find(name):
            ends = (COMMAND_QOS, info.qos_profile) if is_command else (info.qos_profile, SENSOR_QOS)
            verdict, reason = qos_check_compatible(*ends)
            problem = reason.removeprefix("ERROR: ") if verdict == QoSCompatibility.ERROR else ""
            peers.append(Endpoint(node_name(info), info.topic_type, problem.partition(";")[0]))
        wanted = type_name(kind)
        topics = node.get_topic_names_and_types()
        others = [each for each, kinds in topics if wanted in kinds and each != name]
        return Topic(key, name, wanted, peers, others)

    def _spin(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while not until() and time.monotonic() < deadline:
            self._executor.spin_once(0.05)
            self._reader.poll()
        return until()

    def _listen(self, kind: type, topic: str, receive: Callable[[Any], None]) -> None:
        self._node.create_subscription(kind, confined(self._node, topic), receive, LISTENING_QOS)

    def _on_joints(self, message: JointState) -> None:
        times = self._timeline.seconds(message.header.stamp), self._timeline.now()
        self._joint_messages.append(JointMessage(message.name, message.position.tolist(), *times))

    def _on_ball(self, message: Any) -> None:
        header, point = message.header, point_of(message)
        stamp, raw = self._timeline.seconds(header.stamp), (point.x, point.y, point.z)
        self._sightings.append(Sighting(header.frame_id, stamp, raw, self._timeline.now()))

    def _on_slider(self, message: Float64) -> None:
        self._speed_scaling = message.data / 100
