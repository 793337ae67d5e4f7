"""sim_node: PyBullet in real time, behind the topics of the driver that the config names."""

import array

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState, Joy
from visualization_msgs.msg import MarkerArray

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.deploy.joint_monitor import driver_joint_names
from rl_robot.deploy.simulated_driver import SimulatedDriver
from rl_robot.deploy.timeline import NANOSECONDS
from rl_robot.deploy.window import Window
from rl_robot.policies.compatibility import configured_rig
from rl_robot.policies.policy_file import read_policy
from rl_robot.robots.urdf import rotation_of
from rl_robot.ros.clocks import repeat, set_time, timeline_of
from rl_robot.ros.driver_link import SIGHTING_TYPES, point_of
from rl_robot.ros.markers import rig_markers
from rl_robot.ros.process import (
    config_files,
    path_parameter,
    run_node,
    short_options,
    spin_until_stopped,
    stay_on_this_machine,
    switch,
)
from rl_robot.ros.sim_controller import ControllerFace, controller_parameters
from rl_robot.simulation.environment import LONGEST_PHYSICS_STEP as STEP
from rl_robot.tasks.rig import Rig

MARKER_PERIOD = 0.04  # s
WINDOW_PERIOD = 0.02  # s
LONGEST_CATCH_UP = 0.5  # s; after a longer pause the physics skips ahead


def main() -> int:
    stay_on_this_machine()
    return run_node(lambda: Node("simulation", namespace="sim"), _serve)


def _serve(node: Node) -> int:
    Simulation(node)
    spin_until_stopped(node)
    return 0


class Simulation:
    """Simulates the config's rig, or where that is silent, the rig of the `policy` parameter."""

    def __init__(self, node: Node) -> None:
        policy_path = path_parameter(node, "policy")
        stored = read_policy(policy_path) if policy_path else None
        options = short_options(node, "task", "seed")
        settings = load_settings(config_files(node), options, stored.settings if stored else {})
        rig = (
            configured_rig(stored.rig, settings.task_settings)
            if stored
            else Rig(settings.task_settings)
        )
        names = driver_joint_names(settings, rig)
        self._node, self._sensor, self._base = node, settings.ball_sensor, rig.chain.base
        has_window, has_joy = switch(node, "gui"), switch(node, "joy")
        if has_joy and not has_window:
            raise InputError("joy: the keys and the mouse are the window's. Add gui:=true.")
        self._driver = SimulatedDriver(rig, controller_parameters(node, names), settings.seed)
        self._driver.step()  # compiles
        gamepad = settings.recorder.gamepad
        if has_window:
            self._window = Window(self._driver.world, gamepad if has_joy else None)
            repeat(node, WINDOW_PERIOD, self._update_window)
        self._timeline = timeline_of(node)
        self._into_sensor = rotation_of(np.array(self._sensor.orientation)).T / self._sensor.scale
        self._joint_state = JointState(name=names)
        self._sighting = SIGHTING_TYPES[self._sensor.message]()
        self._sighting.header.frame_id = self._sensor.frame or self._base

        # Relative names, so that all stays in this node's namespace.
        driver, publisher = settings.driver, node.create_publisher
        self._joints = publisher(JointState, driver.joint_states.lstrip("/"), 10)
        self._ball = publisher(type(self._sighting), self._sensor.topic.lstrip("/"), 10)
        self._markers = publisher(MarkerArray, "markers", 1)
        ControllerFace(node, driver, self._driver, self._timeline, self._catch_up)
        repeat(node, STEP, self._catch_up)
        repeat(node, MARKER_PERIOD, self._show)
        if has_joy:
            self._joy = publisher(Joy, gamepad.joy_topic.lstrip("/"), 1)

    def _catch_up(self) -> None:
        driver, now = self._driver, self._timeline.now()
        self._timeline.follow_jump()
        if now - driver.time > LONGEST_CATCH_UP:
            self._timeline.epoch += round((now - driver.time) * NANOSECONDS)
            now = self._timeline.now()
        while driver.time + STEP <= now:
            for stamp, *position in driver.step().tolist():
                self._publish_sighting(stamp, position)
            if driver.news:
                self._node.get_logger().info(driver.news)
            message = self._joint_state
            set_time(message.header.stamp, self._timeline.nanoseconds(driver.time))
            message.position, message.velocity = (
                array.array("d", row) for row in driver.state.tolist()
            )
            self._joints.publish(message)

    def _publish_sighting(self, stamp: float, position: list[float]) -> None:
        message, sensor = self._sighting, self._sensor
        set_time(message.header.stamp, self._timeline.nanoseconds(stamp + sensor.delay))
        point, seen = point_of(message), self._into_sensor @ np.subtract(position, sensor.position)
        point.x, point.y, point.z = seen.tolist()
        self._ball.publish(message)

    def _update_window(self) -> None:
        if news := self._window.update(self._timeline.now()):
            asked_at, (axes, buttons) = news
            message = Joy(axes=axes, buttons=buttons)
            set_time(message.header.stamp, self._timeline.nanoseconds(asked_at))
            self._joy.publish(message)

    def _show(self) -> None:
        if self._markers.get_subscription_count():
            self._markers.publish(
                rig_markers(self._driver.world, self._driver.state[0], self._base)
            )
