"""sim_node's trajectory controller, speed scaling and robot stop, as ROS sees them."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Float64
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from rl_robot.core.errors import InputError
from rl_robot.deploy.controller_checks import safe_parameters
from rl_robot.deploy.settings import DriverSettings
from rl_robot.deploy.simulated_driver import SimulatedDriver
from rl_robot.deploy.timeline import NANOSECONDS, Timeline
from rl_robot.ros.clocks import repeat

SCALING_PERIOD = 0.01  # s, as a UR's broadcaster
WRITABLE = "allow_trajectory_replacement", "constraints."


def controller_parameters(node: Node, names: list[str]) -> dict[str, Any]:
    """Declare them, with safe values unless the user gave others."""
    values = {}
    for name, default in safe_parameters(names).items():
        descriptor = ParameterDescriptor(read_only=not name.startswith(WRITABLE))
        try:
            values[name] = node.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException as error:
            raise InputError(f"{name}: give a value like {default}.") from error
    return values


class ControllerFace:
    def __init__(
        self,
        node: Node,
        settings: DriverSettings,
        driver: SimulatedDriver,
        timeline: Timeline,
        catch_up: Callable[[], None],
    ) -> None:
        """`catch_up` brings the physics to the present."""
        self._node, self._driver, self._timeline, self._catch_up = node, driver, timeline, catch_up
        self._controller = driver.controller
        node.add_on_set_parameters_callback(self._on_parameters)
        node.create_service(SetBool, "~/robot_stop", self._on_robot_stop)
        node.create_subscription(Float64, "~/speed_slider", self._on_slider, 1)
        node.create_subscription(JointTrajectory, settings.trajectory.lstrip("/"), self._command, 1)
        if settings.speed_scaling:
            self._scaling = node.create_publisher(Float64, settings.speed_scaling.lstrip("/"), 1)
            repeat(node, SCALING_PERIOD, self._publish_scaling)

    def _command(self, message: JointTrajectory) -> None:
        driver, stamp = self._driver, message.header.stamp
        self._catch_up()
        start = self._timeline.seconds(stamp) if stamp.sec or stamp.nanosec else driver.time
        points = [
            (
                point.time_from_start.sec + point.time_from_start.nanosec / NANOSECONDS,
                point.positions,
                point.velocities,
                point.accelerations,
            )
            for point in message.points
        ]
        try:
            self._controller.accept(message.joint_names, start, points, driver.time, driver.state)
        except ValueError as error:
            self._node.get_logger().error(f"Rejected a trajectory: {error}.")

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        self._controller.parameters |= {each.name: each.value for each in parameters}
        return SetParametersResult(successful=True)

    def _on_robot_stop(self, request: SetBool.Request, response: SetBool.Response) -> Any:
        self._driver.is_stopped, response.success = request.data, True
        return response

    def _on_slider(self, message: Float64) -> None:
        if 0 <= message.data <= 100:
            self._controller.speed_scaling = message.data / 100
        else:
            self._node.get_logger().error("speed_slider: give 0 to 100 (percent).")

    def _publish_scaling(self) -> None:
        self._scaling.publish(Float64(data=100 * self._controller.speed_scaling))
