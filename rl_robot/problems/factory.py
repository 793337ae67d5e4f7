"""The problem that settings or a policy file name. Each kind imports only its own simulator."""

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.packing import Message
from rl_robot.problems.problem import Problem


def make_problem(settings: Settings) -> Problem:
    if settings.env:
        from rl_robot.problems.gym_problem import GymProblem

        return GymProblem(settings.env, settings.gym)
    from rl_robot.problems.rig_problem import RigProblem
    from rl_robot.tasks.rig import Rig

    return RigProblem(Rig(settings.task_settings))


def described_problem(description: Message) -> Problem:
    """Raises ValueError or KeyError for a description that does not fit together."""
    header = description.header
    if header.get("env"):
        return make_problem(validate(Settings, {"env": header["env"], "gym": header["gym"]}))
    from rl_robot.problems.rig_problem import RigProblem

    return RigProblem.described(description)
