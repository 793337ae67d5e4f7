"""What a node knows about the driver, besides its measurements."""

import math
from typing import NamedTuple

from rl_robot.deploy.fault import Fault

FULL_SPEED = 0.99  # of speed scaling
PAUSED = 0.001  # likewise


class Link(NamedTuple):
    controllers: int  # subscribers to the command
    other_commanders: int  # publishers of it
    ball_sensors: int
    speed_scaling: float  # a share; NaN if it should be known and is not
    has_goal: bool  # whether the controller's action has one under way
    controller_problem: str | None  # what is unsafe in its parameters; None until they are read
    goal_tolerance: float  # the tightest of its joints' (rad)

    def check(self, *, is_moving: bool) -> None:
        """Raise unless the controller will follow this node, and no other."""
        if self.other_commanders:
            raise Fault("A second node publishes on the command topic. Stop it first.")
        if self.has_goal:
            raise Fault("A second node, such as MoveIt, has given the controller's action a goal.")
        if not self.controllers:
            raise Fault("No controller listens on the command topic. Check driver.trajectory.")
        if self.controller_problem:
            raise Fault(self.controller_problem)
        if self.controller_problem is None and is_moving:
            raise Fault("The controller's parameters changed while the arm was moving.")
        if not self.speed_scaling >= FULL_SPEED:
            raise Fault(describe_scaling(self.speed_scaling, is_moving=is_moving))


def describe_scaling(share: float, *, is_moving: bool = False) -> str:
    """Of speed scaling below 100%. A UR reports its slider, pauses and safety limits as one."""
    if math.isnan(share):
        return "The robot's speed scaling is unknown. Activate its broadcaster."
    if share < PAUSED:
        return "The robot is paused or stopped. Run its program."
    if is_moving:
        return (
            f"The robot slowed itself to {share:.0%} in mid-motion, for a pause or a safety limit. "
            "If nobody paused it, raise its safety limits or train with lower rig.arm.max_velocity."
        )
    return f"The robot's speed slider is at {share:.0%}. Set it to 100%."
