"""Every kind of policy, by the name that files and messages give it."""

from rl_robot.policies.discrete import DiscretePolicy
from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.policies.primitive import PrimitivePolicy
from rl_robot.policies.recurrent import RecurrentPolicy
from rl_robot.policies.skills import SkillPolicy
from rl_robot.policies.table import TablePolicy

_CLASSES: list[type[Policy]] = [
    MlpPolicy,
    DiscretePolicy,
    RecurrentPolicy,
    PrimitivePolicy,
    SkillPolicy,
    TablePolicy,
]
KINDS = {each.kind: each for each in _CLASSES}
