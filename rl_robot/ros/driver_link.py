"""A node's side of a driver's topics. Everything that passes is logged."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory

from rl_robot.deploy.attempt_log import AttemptLog, decode, type_name
from rl_robot.deploy.braking_watch import Hold
from rl_robot.deploy.controller_checks import controller_problem, goal_tolerance
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.link import Link
from rl_robot.deploy.motion import Trajectory
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.deploy.survey import Controller
from rl_robot.deploy.timeline import NANOSECONDS, Timeline
from rl_robot.ros.controller_reader import ControllerReader
from rl_robot.ros.process import confined
from rl_robot.ros.trajectory_encoder import TrajectoryEncoder

SENSOR_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
SIGHTING_TYPES = {"point": PointStamped, "pose": PoseStamped}

Receiver = Callable[[Any, float, float], bool]  # (message, stamp, now) -> whether it was of use


def point_of(sighting: Any) -> Any:
    return sighting.point if hasattr(sighting, "point") else sighting.pose.position


class DriverLink:
    """In a dry run it has no command publisher at all."""

    def __init__(
        self,
        node: Node,
        supervisor: Supervisor,
        timeline: Timeline,
        log: AttemptLog,
        now: Callable[[], float],
        on_fault: Callable[[Fault], None],
    ) -> None:
        """`now` is the timeline's, after any jump of the clock has been dealt with."""
        self._node, self._supervisor, self._timeline, self._log = node, supervisor, timeline, log
        self._now, self._on_fault = now, on_fault
        self.busy_time = 0.0  # s spent on incoming messages, which counts towards the next tick
        station = supervisor.station
        driver, sensor = station.settings.driver, station.settings.ball_sensor
        self.listen(JointState, driver.joint_states, self._on_joints)
        self._ball_topic = self.listen(SIGHTING_TYPES[sensor.message], sensor.topic, self._on_ball)
        self._speed_scaling = math.nan if driver.speed_scaling else 1.0
        if driver.speed_scaling:
            slider = confined(node, driver.speed_scaling)
            node.create_subscription(Float64, slider, self._on_speed_scaling, SENSOR_QOS)
        command = confined(node, driver.trajectory)
        self._command_topic, self._publisher = node.resolve_topic_name(command), None
        if not supervisor.is_dry:
            self._publisher = node.create_publisher(JointTrajectory, command, 1)
        self.controller = ControllerReader(node, self._command_topic)
        self._judged: tuple[list[Controller] | None, str | None] = None, None
        self._goal_tolerance = 0.0
        self._period = round(station.rig.period * NANOSECONDS)
        self._encoder = TrajectoryEncoder(station.joints.names, self._period)

    def listen(self, kind: type, name: str, receive: Receiver) -> str:
        """Subscribe to stamped messages, and log them. Returns the topic's full name."""
        name = confined(self._node, name)
        topic: str = self._node.resolve_topic_name(name)
        kind_name = type_name(kind)
        decode(serialize_message(kind()), kind_name)  # builds the decoder

        def on_data(data: bytes) -> None:
            started, timeline = time.perf_counter(), self._timeline
            message, now = decode(data, kind_name), self._now()
            is_used = receive(message, timeline.seconds(message.header.stamp), now)
            # Only now, so that stamps that jumped back end the bag and do not spoil it.
            self._log.add(topic, kind, timeline.nanoseconds(now), data)
            if not is_used:
                self._log.add(f"{topic}/rejected", kind, timeline.nanoseconds(now), data)
            self.busy_time += time.perf_counter() - started

        self._node.create_subscription(kind, name, on_data, SENSOR_QOS, raw=True)
        return topic

    def state(self) -> Link:
        node, publisher = self._node, self._publisher
        return Link(
            controllers=node.count_subscribers(self._command_topic)
            if publisher is None
            else publisher.get_subscription_count(),
            other_commanders=max(node.count_publishers(self._command_topic) - bool(publisher), 0),
            ball_sensors=node.count_publishers(self._ball_topic),
            speed_scaling=self._speed_scaling,
            has_goal=self.controller.has_goal,
            controller_problem=self._controller_problem(),
            goal_tolerance=self._goal_tolerance,
        )

    def _controller_problem(self) -> str | None:
        listeners, station = self.controller.listeners, self._supervisor.station
        if not listeners:
            return None
        if listeners is not self._judged[0]:
            self._judged = listeners, controller_problem(listeners, station.settings, station.rig)
            self._goal_tolerance = goal_tolerance(listeners, station.joints.names)
        return self._judged[1]

    def hold(self, hold: Hold) -> None:
        if self._publisher:
            at_rest = np.array([[hold.positions, 0 * hold.positions, 0 * hold.positions]])
            self._publisher.publish(
                self._encoder.encode(0, at_rest, round(hold.duration * NANOSECONDS))
            )

    def send(self, trajectory: Trajectory) -> None:
        """Stamps are absolute, so a waypoint is due at the same nanosecond in every message."""
        if self._publisher is None:
            return
        origin, first, waypoints = trajectory
        data = self._encoder.encode(
            self._timeline.nanoseconds(origin) + first * self._period, waypoints
        )
        now = self._timeline.check()
        self._supervisor.confirm(trajectory, now)
        self._publisher.publish(data)
        self._log.add(self._command_topic, JointTrajectory, self._timeline.nanoseconds(now), data)

    def _on_joints(self, message: Any, stamp: float, now: float) -> bool:
        try:
            self._supervisor.station.joints.add(message.name, message.position.tolist(), stamp, now)
        except Fault as fault:
            if self._supervisor.is_running:
                self._on_fault(fault)
        return True

    def _on_ball(self, message: Any, stamp: float, now: float) -> bool:
        point = point_of(message)
        raw = point.x, point.y, point.z
        return self._supervisor.see_ball(message.header.frame_id, stamp, raw, now)

    def _on_speed_scaling(self, message: Float64) -> None:
        self._speed_scaling = message.data / 100
