"""A reward term for ball-in-cup."""

from rl_robot.tasks.observation import JOINT_VELOCITY

from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks.rewards import Step, Term
from rl_robot.tasks.settings import TaskSettings


def calm(task: TaskSettings) -> Term:
    """Charges for the joints' squared speeds, as shares of their limits, by the second."""

    def term(step: Step) -> float:
        speeds = step.next_observation[JOINT_VELOCITY : JOINT_VELOCITY + ACTIONS]
        return -sum(speed * speed for speed in speeds) / task.control.rate

    return term
