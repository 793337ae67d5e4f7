"""Teach a robot arm ball-in-cup."""

import gymnasium

__version__ = "0.1.0"

gymnasium.register("rl_robot/BallInCup-v0", entry_point="rl_robot.tasks.environment:BallInCup")
gymnasium.register("rl_robot/Chain-v0", entry_point="rl_robot.tasks.chain:make_chain")
