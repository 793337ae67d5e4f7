"""A reward term for any arm task."""

from rl_robot import Step, TaskSettings, Term


def calm(task: TaskSettings) -> Term:
    """Charges for the joints' squared speeds, as shares of their limits, by the second."""

    def term(step: Step) -> float:
        count = len(step.action)  # an observation begins with that many offsets, then the speeds
        speeds = step.next_observation[count : 2 * count]
        return -sum(speed * speed for speed in speeds) / task.control.rate

    return term
