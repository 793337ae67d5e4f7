"""The bounds on learning with a real arm."""

from pydantic import Field

from rl_robot.core.section import Section


class RobotSettings(Section):
    """`train.launch.py robot:=real`."""

    attempts: int = Field(default=10, ge=1, le=10_000)
    """The budget. An attempt that is cut short counts too."""
    catches_to_finish: int = Field(default=5, ge=1)
    """Successes in a row that end the run early."""
    max_faults: int = Field(default=3, ge=1, le=100)
    """Faults in a row that end the run. Each one pauses it until the next `~/start`."""
    dead_man: bool = False
    """Whether the arm moves only while the enable button is held. It needs a named gamepad."""
    required_catch_rate: float = Field(default=0.9, gt=0, le=1)
    """The success rate that a policy needs in PyBullet, with no violation, before each attempt."""
    training_steps: int = Field(default=50_000, ge=0)
    """The cap on PyBullet steps for training a policy that falls short. Then the run ends."""
    critic_updates: int = Field(default=500, ge=0, le=100_000)
    """After a miss that the fitted rig does not explain. Zero leaves the critic out."""
    exploration_noise: float = Field(default=0.03, ge=0, le=0.3)
    """On the actions, once the critic is in use."""
