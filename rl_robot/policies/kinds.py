"""Every kind of policy, by the name that files and messages give it."""

from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.policies.primitive import PrimitivePolicy
from rl_robot.policies.skills import SkillPolicy

_CLASSES: list[type[Policy]] = [MlpPolicy, PrimitivePolicy, SkillPolicy]
KINDS = {each.kind: each for each in _CLASSES}
