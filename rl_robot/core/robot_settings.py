"""The bounds on learning with a real arm."""

from pydantic import Field

from rl_robot.core.task_settings import Section


class RobotSettings(Section):
    """`train.launch.py robot:=real`."""

    attempts: int = Field(default=10, ge=1, le=10_000)
    """The budget. A swing that is cut short counts too."""
    catches_to_finish: int = Field(default=5, ge=1)
    """Catches in a row that end the run early."""
    max_faults: int = Field(default=3, ge=1, le=100)
    """Faults in a row that end the run. Each one pauses it until the next `~/start`."""
    dead_man: bool = False
    """Whether the arm moves only while the gamepad's enable button is held."""
    required_catch_rate: float = Field(default=0.9, gt=0, le=1)
    """What new weights must reach in PyBullet, on the fitted rig, before the arm gets them."""
    critic_updates: int = Field(default=500, ge=0, le=100_000)
    """After a miss that the fitted rig does not explain. Zero leaves the critic out."""
    exploration_noise: float = Field(default=0.03, ge=0, le=0.3)
    """On the actions, once the critic is in use."""
