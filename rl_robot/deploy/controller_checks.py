"""Whether a trajectory controller is set up safely. The doctor and every start share this.

Read from the source of joint_trajectory_controller 2.54 (Humble), 4.42 (Jazzy), 5.17 (Kilted)
and 6.9. Each release lacks some of the parameters.
"""

from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.deploy.finding import Finding
from rl_robot.deploy.following import LAG_ALLOWANCE
from rl_robot.deploy.joint_monitor import driver_joint_names
from rl_robot.deploy.survey import Controller
from rl_robot.tasks.rig import Rig

RELEASE_STEP = 0.02  # rad that releasing the robot's stop may move a joint, at most
PATH_TOLERANCE, GOAL_TOLERANCE = 0.2, 0.015  # rad
GOAL_TIME, LONGEST_GOAL_TIME = 0.3, 1.0  # s
# Each parameter's value, and what happens otherwise.
REQUIRED = {
    "interpolation_method": ("splines", "the limits hold only for its quintics"),
    "allow_trajectory_replacement": (False, "it would read past stamps as now"),
    "speed_scaling.initial_scaling_factor": (1.0, "the command would jump at every message"),
}
# The second is Humble's name for the first, and Jazzy's before 4.22. Later, Jazzy takes either.
FROM_DESIRED_STATE, OPEN_LOOP = "interpolate_from_desired_state", "open_loop_control"
# Humble reports every key of its file, also those that it ignores. Only it has this gain.
HUMBLE_GAIN = ".normalize_error"
SCALING_INTERFACES = "speed_scaling.state_interface", "speed_scaling_interface_name"  # UR's own


def safe_parameters(names: Sequence[str]) -> dict[str, Any]:
    """Those of a controller for these joints that passes."""
    return {
        "joints": list(names),
        **{name: wanted for name, (wanted, _) in REQUIRED.items()},
        FROM_DESIRED_STATE: True,
        "constraints.goal_time": GOAL_TIME,
        **{f"constraints.{name}.trajectory": PATH_TOLERANCE for name in names},
        **{f"constraints.{name}.goal": GOAL_TOLERANCE for name in names},
    }


def controller_problem(listeners: Sequence[Controller], settings: Settings, rig: Rig) -> str:
    """All errors as one message, or nothing."""
    findings = check_controller(listeners, settings, rig)
    errors = " ".join(f"{each.message} {each.fix}" for each in findings if each.level == "error")
    return errors and f"The controller is not safe to command (see docs/controller.md). {errors}"


def goal_tolerance(listeners: Sequence[Controller], names: Sequence[str]) -> float:
    """The tightest one, or what an unchecked controller may have at most."""
    given = (
        each.parameters.get(f"constraints.{name}.goal") for each in listeners for name in names
    )
    return min((value for value in given if isinstance(value, float)), default=RELEASE_STEP)


def check_controller(
    listeners: Sequence[Controller], settings: Settings, rig: Rig
) -> Iterator[Finding]:
    """`listeners` are the nodes on the command topic that may be the controller."""
    controllers = [each for each in listeners if isinstance(each.parameters.get("joints"), list)]
    if len(controllers) > 1:
        nodes = " and ".join(each.node for each in controllers)
        fix = "Give each driver its own namespace. If one was just killed, ROS forgets it in 20 s."
        yield _error(f"{nodes} would both follow.", fix)
    elif controllers:
        problems = list(_problems(controllers[0], settings, rig))
        yield from problems or [Finding("controller", "ok", f"{controllers[0].node} is safe.")]
    elif listeners:
        message = f"{listeners[0].node} does not answer with a trajectory controller's parameters."
        if settings.driver.unchecked_controller:
            yield Finding("controller", "warning", message, "Keep it as docs/controller.md says.")
        else:
            fix = (
                "Check driver.trajectory. If it does behave as docs/controller.md says, set "
                "driver.unchecked_controller to true."
            )
            yield _error(message, fix)


def _problems(controller: Controller, settings: Settings, rig: Rig) -> Iterator[Finding]:
    parameters, names = controller.parameters, driver_joint_names(settings, rig)
    joints = parameters["joints"]
    is_partial = parameters.get("allow_partial_joints_goal") and set(names) < set(joints)
    if set(joints) != set(names) and not is_partial:
        yield _error(f"Its joints are {joints}, not {names}.", "Change them or driver.joint_names.")
    for name, (wanted, reason) in REQUIRED.items():
        if parameters.get(name, wanted) != wanted:
            message = f"{name} is {str(parameters[name]).lower()}: {reason}."
            yield _error(message, f"Set it to {str(wanted).lower()}.")
    is_humble = any(name.endswith(HUMBLE_GAIN) for name in parameters)
    switches = [FROM_DESIRED_STATE, OPEN_LOOP]
    if is_humble or (OPEN_LOOP in parameters and FROM_DESIRED_STATE not in parameters):
        switches = [OPEN_LOOP]
    if not any(parameters.get(name) is True for name in switches):
        message = f"{switches[0]} is false: the first message would step the command."
        yield _error(message, "Set it to true.")
    if any(map(parameters.get, SCALING_INTERFACES)) and not settings.driver.speed_scaling:
        message = "It follows the robot's speed scaling, so it would go on after a pause."
        yield _error(message, "Set driver.speed_scaling to the topic that reports it.")
    yield from _tolerance_problems(controller, settings, rig, names)
    if _echoes_command(controller.robot_description, names):
        message = "The driver's open_loop is true: it reports its command as the measured position."
        yield _error(message, "Set open_loop to false in lbr_system_config.yaml.")


def _tolerance_problems(
    controller: Controller, settings: Settings, rig: Rig, names: list[str]
) -> Iterator[Finding]:
    def number(name: str) -> float:
        value = controller.parameters.get(name)
        return value if isinstance(value, float | int) else 0.0

    def outside(kind: str, low: Any, high: Any) -> str:
        values = np.array([number(f"constraints.{name}.{kind}") for name in names])
        is_wrong = ~((low <= values) & (values <= high))
        return "every joint" if is_wrong.all() else ", ".join(np.compress(is_wrong, names))

    if controller.changed_tolerances:
        changed = ", ".join(controller.changed_tolerances[:3])
        message = f"A tolerance that is set at run time is not in force: {changed}."
        yield _error(message, "Put it in the controller's file, and load the controller again.")
    # A healthy arm trails its command, and a tolerance that trips stops it dead.
    lag = rig.settings.rig.arm.servo_lag + rig.settings.episode.command_delay[1]
    least = np.maximum(lag * rig.limits.velocity, settings.guards.tracking_error)
    wanted = max(PATH_TOLERANCE, np.ceil(15 * least.max()) / 10)
    if joints := outside("trajectory", least, wanted):
        message = f"The path tolerance of {joints} is unset, loose, or tight enough to trip."
        yield _error(message, f"Set constraints.<joint>.trajectory to {wanted:g}.")
    if joints := outside("goal", 1e-9, RELEASE_STEP):
        message = f"Releasing the robot's stop could move {joints}: no tight goal tolerance."
        yield _error(message, f"Set constraints.<joint>.goal to {GOAL_TOLERANCE}.")
    goal_time = number("constraints.goal_time")
    if not LAG_ALLOWANCE <= goal_time <= LONGEST_GOAL_TIME:
        message = f"constraints.goal_time is {goal_time:g}: a stopped arm is not held in time."
        yield _error(message, f"Set it to {GOAL_TIME}.")
    if number("cmd_timeout") > goal_time:  # or the controller ignores it
        yield _error("cmd_timeout would step the command after each motion.", "Set it to 0.0.")


def _echoes_command(description: str, names: list[str]) -> bool:
    """lbr_fri_ros2_stack's default, which blinds the guards and the controller's tolerances."""
    try:
        systems = ElementTree.fromstring(description).iterfind("ros2_control")
    except ElementTree.ParseError:  # also if there is none
        return False
    return any(
        system.findtext("hardware/param[@name='open_loop']", "").strip().lower() == "true"
        and any(joint.get("name") in names for joint in system.iterfind("joint"))
        for system in systems
    )


def _error(message: str, fix: str) -> Finding:
    return Finding("controller", "error", message, fix)
