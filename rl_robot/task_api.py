"""All that an arm task needs, and little else: its compiled kernels depend on what it imports."""

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import (
    Vector,
    add,
    along,
    clip,
    cross,
    dot,
    load,
    norm,
    scale,
    store,
    subtract,
)
from rl_robot.robots.settings import ControlSettings
from rl_robot.tasks.arm_task import ArmTask, Numbers, Uniform, Unknown, Words
from rl_robot.tasks.physics import (
    GRAVITY,
    Tool,
    bounce,
    crossing,
    cylindrical,
    fly,
    landing,
    relative,
)
from rl_robot.tasks.settings import (
    EpisodeSettings,
    RewardSettings,
    RigSettings,
    SensingSettings,
    TaskSettings,
)
from rl_robot.tasks.tool_shape import Part, ToolShape, disc, tube
from rl_robot.tasks.tracker import carry
