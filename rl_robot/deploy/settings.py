"""The settings of a deployment: the driver, the ball sensor and the guards. Units are SI."""

from typing import Annotated, Literal

from pydantic import Field

from rl_robot.core.section import Point, Section

Topic = Annotated[str, Field(pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")]


class DriverSettings(Section):
    """The names that the arm's driver uses."""

    joint_names: list[str] | None = None
    """From base to flange. Default: the URDF's."""
    joint_states: Topic = "joint_states"
    """The `sensor_msgs/JointState` topic."""
    trajectory: Topic = "joint_trajectory_controller/joint_trajectory"
    """The controller's `trajectory_msgs/JointTrajectory` topic."""
    speed_scaling: Topic | None = None
    """A `std_msgs/Float64` topic with the robot's speed scaling in percent, if it has any."""
    unchecked_controller: bool = False
    """Your word that a subscriber without parameters acts as [a safe controller](controller.md)."""


class BallSensorSettings(Section):
    """Where sightings come from. `~/calibrate` finds the last five keys."""

    topic: Topic = "ball/position"
    """The topic of sightings."""
    message: Literal["point", "pose"] = "point"
    """`point` for `geometry_msgs/PointStamped`, `pose` for `PoseStamped`."""
    frame: str | None = None
    """The sightings' `frame_id`. Default: the arm's base link."""
    position: Point = (0.0, 0.0, 0.0)
    """That frame's origin, in the base's frame (m)."""
    orientation: Point = (0.0, 0.0, 0.0)
    """Its roll, pitch and yaw, as in a URDF (rad)."""
    scale: float = Field(default=1.0, gt=0)
    """Metres in the sensor's unit."""
    delay: float = Field(default=0.0, ge=-0.2, le=0.2)
    """From the moment that the ball is seen to the sighting's stamp (s)."""


class GuardSettings(Section):
    """What `policy_node` and `recorder_node` tolerate."""

    start_distance: float = Field(default=0.7, gt=0, le=3.2)
    """How far from home any joint may be at a start (rad), unless the node left it there."""
    homing_speed: float = Field(default=0.4, gt=0, le=1)
    """Top speed of any joint on the way home (rad/s)."""
    tracking_error: float = Field(default=0.08, gt=0, le=0.5)
    """How far a joint may be from all that was commanded in the last 0.1 s (rad)."""
    joint_timeout: float = Field(default=0.1, gt=0, le=0.3)
    """The age at which joint states are stale (s)."""
    ball_timeout: float = Field(default=0.25, gt=0, le=0.5)
    """Time without a good sighting after which the ball is lost (s)."""
    settle_timeout: float = Field(default=30, gt=0, le=300)
    """Time for the ball to be still at its start, and again for its release (s)."""
