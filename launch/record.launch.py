"""Record demonstrations. On a real arm it only listens, unless `teleop` names an input."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration

from rl_robot.ros.launching import chosen_namespace, node, rig_arguments, texts
from rl_robot.ros.process import stay_on_this_machine

JOY_SOURCES = "gamepad", "window"  # which this file starts, and the recorder hears as `joy`


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("out", default_value="recordings", description="Where bags go."),
            DeclareLaunchArgument("task", default_value="", description="See `rl-robot tasks`."),
            *rig_arguments(),
            DeclareLaunchArgument(
                "teleop",
                default_value="auto",
                choices=["auto", "none", "joy", "twist", *JOY_SOURCES],
                description="What steers. auto: none on a real arm, else the window, or joy.",
            ),
            OpaqueFunction(function=start_nodes),
        ]
    )


def start_nodes(context: LaunchContext) -> list[object]:
    robot, gui, teleop = (
        LaunchConfiguration(name).perform(context).lower() for name in ("robot", "gui", "teleop")
    )
    is_simulated = robot == "sim"
    if teleop == "auto":
        in_simulation = "window" if gui == "true" else "joy"
        teleop = in_simulation if is_simulated else "none"
    if teleop == "window" and not is_simulated:
        raise RuntimeError("teleop:=window steers only the simulation. Use gamepad, joy or twist.")

    namespace = chosen_namespace(context)
    parameters = texts("out", "task", "config") | {
        "teleop": "joy" if teleop in JOY_SOURCES else teleop
    }
    nodes: list[object] = []
    if teleop == "gamepad":  # first, since a missing package would leave earlier nodes running
        nodes.append(node(context, "game_controller_node", "gamepad", namespace, {}, package="joy"))
    nodes.append(node(context, "recorder_node", "recorder", namespace, parameters))
    if is_simulated:
        stay_on_this_machine()  # the nodes inherit it
        window = {"gui": True, "joy": True} if teleop == "window" else texts("gui")
        nodes.append(
            node(context, "sim_node", "simulation", namespace, texts("task", "config") | window)
        )
    return nodes
