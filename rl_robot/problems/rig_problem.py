"""An arm task as a problem for learners."""

import numpy as np

from rl_robot.config.loader import validate
from rl_robot.core.packing import Message
from rl_robot.problems.problem import Environment, Problem
from rl_robot.robots.action_map import ActionMap
from rl_robot.robots.arm_reader import stored_arm
from rl_robot.tasks.layouts import LEAST_STD, layouts_of
from rl_robot.tasks.registry import find_task
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings


class RigProblem(Problem):
    rig: Rig
    least_std = LEAST_STD

    def __init__(self, rig: Rig) -> None:
        self.rig, self.episode_steps = rig, rig.episode_steps
        self.observation_size, self.action_size = rig.observation_size, rig.action_size

    @classmethod
    def described(cls, description: Message) -> "RigProblem":
        header, arrays = description
        task = validate(TaskSettings, header["task"])
        chain, arm = stored_arm(header, task.rig.arm)
        driven, coupling = arrays["driven_joints"], arrays["coupling"]
        joints, actions = len(chain.joints), layouts_of(find_task(task.task)).action_size
        has_shapes = (driven.shape, coupling.shape) == ((actions,), (joints, actions))
        if not (
            has_shapes and np.isin(driven, range(joints)).all() and np.isfinite(coupling).all()
        ):
            raise ValueError("its action map does not fit its arm")
        action_map = ActionMap(driven.astype(int), coupling)
        return cls(Rig(task.with_arm(arm), chain, action_map, will_move=False))

    def description(self) -> Message:
        rig = self.rig
        return Message(
            {
                "task": rig.settings.model_dump(mode="json"),
                "urdf": rig.chain.urdf,
                "shape": rig.shape.model_dump(),
            },
            {"driven_joints": rig.action_map.driven, "coupling": rig.action_map.coupling},
        )

    def make_environment(self, render_mode: str | None = None) -> Environment:
        from rl_robot.simulation.environment import ArmEnv  # imports PyBullet

        return ArmEnv(self.rig, render_mode)
