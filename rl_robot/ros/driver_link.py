"""The policy node's side of a driver's topics. Everything that passes is logged."""

import math
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory

from rl_robot.deploy.attempt_log import AttemptLog, decode
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.motion import Trajectory
from rl_robot.deploy.supervisor import Link, Supervisor
from rl_robot.ros.process import NANOSECONDS, Timeline
from rl_robot.ros.trajectory_encoder import TrajectoryEncoder

SENSOR_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
SIGHTING_TYPES = {"point": PointStamped, "pose": PoseStamped}


class DriverLink:
    """In a dry run it has no command publisher at all."""

    def __init__(
        self,
        node: Node,
        supervisor: Supervisor,
        timeline: Timeline,
        log: AttemptLog,
        topic_of: Callable[[str], str],
        on_fault: Callable[[Fault], None],
    ) -> None:
        self._node, self._supervisor, self._timeline, self._log = node, supervisor, timeline, log
        self._on_fault = on_fault
        self.busy_time = 0.0  # s spent on incoming messages, which counts towards the next tick
        station = supervisor.station
        driver, sensor = station.settings.driver, station.settings.ball_sensor
        self._joint_topic, self._command_topic, self._ball_topic = (
            node.resolve_topic_name(topic_of(name))
            for name in (driver.joint_states, driver.trajectory, sensor.topic)
        )
        self._sighting_type = SIGHTING_TYPES[sensor.message]
        subscribe = node.create_subscription
        subscribe(JointState, topic_of(driver.joint_states), self._on_joints, SENSOR_QOS, raw=True)
        subscribe(self._sighting_type, topic_of(sensor.topic), self._on_ball, SENSOR_QOS, raw=True)
        self._speed_scaling = math.nan if driver.speed_scaling else 1.0
        if driver.speed_scaling:
            subscribe(Float64, topic_of(driver.speed_scaling), self._on_speed_scaling, SENSOR_QOS)
        self._publisher = None
        if not supervisor.is_dry:
            self._publisher = node.create_publisher(JointTrajectory, topic_of(driver.trajectory), 1)
        self._period = round(station.rig.period * NANOSECONDS)
        self._encoder = TrajectoryEncoder(station.joints.names, self._period)
        for kind in (JointState, self._sighting_type):  # builds the decoders
            decode(serialize_message(kind()), kind)

    def state(self) -> Link:
        node, publisher = self._node, self._publisher
        return Link(
            controllers=node.count_subscribers(self._command_topic)
            if publisher is None
            else publisher.get_subscription_count(),
            other_commanders=max(node.count_publishers(self._command_topic) - bool(publisher), 0),
            ball_sensors=node.count_publishers(self._ball_topic),
            speed_scaling=self._speed_scaling,
        )

    def send(self, trajectory: Trajectory) -> None:
        """Stamps are absolute, so a waypoint is due at the same nanosecond in every message."""
        if self._publisher is None:
            return
        origin, first, waypoints = trajectory
        data = self._encoder.encode(
            self._timeline.nanoseconds(origin) + first * self._period, waypoints
        )
        now = self._timeline.now()
        self._supervisor.confirm(trajectory, now)
        self._publisher.publish(data)
        self._log.add(self._command_topic, JointTrajectory, self._timeline.nanoseconds(now), data)

    def _on_joints(self, data: bytes) -> None:
        started = time.perf_counter()
        message, stamp, now = self._receive(self._joint_topic, JointState, data)
        try:
            self._supervisor.station.joints.add(message.name, message.position.tolist(), stamp, now)
        except Fault as fault:
            if self._supervisor.is_running:
                self._on_fault(fault)
        self.busy_time += time.perf_counter() - started

    def _on_ball(self, data: bytes) -> None:
        started, kind = time.perf_counter(), self._sighting_type
        message, stamp, now = self._receive(self._ball_topic, kind, data)
        point = message.point if kind is PointStamped else message.pose.position
        raw = point.x, point.y, point.z
        if not self._supervisor.see_ball(message.header.frame_id, stamp, raw, now):
            self._log.add(
                f"{self._ball_topic}/rejected", kind, self._timeline.nanoseconds(now), data
            )
        self.busy_time += time.perf_counter() - started

    def _on_speed_scaling(self, message: Float64) -> None:
        self._speed_scaling = message.data / 100

    def _receive(self, topic: str, kind: type, data: bytes) -> tuple[Any, float, float]:
        message, now = decode(data, kind), self._timeline.now()
        self._log.add(topic, kind, self._timeline.nanoseconds(now), data)
        return message, self._timeline.seconds(message.header.stamp), now
