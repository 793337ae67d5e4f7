"""All that an arm task needs, and little else: its compiled kernels depend on what it imports."""
# isort: skip_file

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import Vector, load, store
from rl_robot.core.vectors import add, along, clip, cross, dot, norm, scale, subtract
from rl_robot.robots.settings import ControlSettings
from rl_robot.tasks.arm_task import ArmTask, Numbers, Uniform, Unknown, Words
from rl_robot.tasks.physics import GRAVITY, Tool, bounce, fly
from rl_robot.tasks.physics import crossing, cylindrical, landing, relative
from rl_robot.tasks.settings import EpisodeSettings, RewardSettings, RigSettings, SensingSettings
from rl_robot.tasks.settings import TaskSettings
from rl_robot.tasks.tool_shape import Part, ToolShape, disc, tube
from rl_robot.tasks.tracker import carry
