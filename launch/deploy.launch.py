"""Run a policy on a simulated or a real arm. Nothing moves until its start service is called."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration

from rl_robot.ros.launching import SWITCH, chosen_namespace, node, rig_arguments, texts
from rl_robot.ros.process import stay_on_this_machine


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("policy", description="A run folder or a policy file."),
            *rig_arguments(),
            DeclareLaunchArgument("log_dir", default_value="", description="Where attempts go."),
            DeclareLaunchArgument("dry_run", description="Check all, command nothing.", **SWITCH),
            OpaqueFunction(function=start_nodes),
        ]
    )


def start_nodes(context: LaunchContext) -> list[object]:
    is_simulated = LaunchConfiguration("robot").perform(context) == "sim"
    namespace = chosen_namespace(context)
    policy = node(
        context, "policy_node", "policy", namespace, texts("policy", "config", "log_dir", "dry_run")
    )
    if not is_simulated:
        return [policy]
    stay_on_this_machine()  # the nodes inherit it
    return [
        policy,
        node(context, "sim_node", "simulation", namespace, texts("policy", "config", "gui")),
    ]
