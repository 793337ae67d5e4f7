"""Attempts for learning: with exploration, a dead-man button, and a person who may take over."""

from dataclasses import replace

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.attempt import Attempt
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.station import Station
from rl_robot.deploy.steering import Gamepad
from rl_robot.deploy.teleoperation import steering_action
from rl_robot.policies.interface import Act


class Practice:
    """One attempt. Whoever takes over keeps the arm until it ends."""

    def __init__(self, station: Station, gamepad: Gamepad, attempt: Attempt, act: Act) -> None:
        self._station, self._gamepad, self._attempt, self._policy = station, gamepad, attempt, act
        self.has_acted = self.was_interrupted = False

    def may_move(self, now: float) -> bool:
        return not self._station.settings.robot.dead_man or self._gamepad.is_enabled(now)

    def routine(self) -> Routine:
        return replace(self._attempt.routine(), moves=self._run)

    def _run(self, motion: Motion) -> Move:
        self._motion = motion
        move = self._attempt.run(motion, self._act)
        while self.may_move(motion.now):
            if next(move, True):
                return
            yield
        self._interrupt("The dead-man button was released.")
        self._station.state, self._station.result = "braking", "stopped"
        yield from brake(motion)

    def _act(self, observation: Array) -> Array:
        self.has_acted, velocity = True, self._gamepad.velocity(self._motion.now)
        if velocity is not None and velocity.any():
            self._interrupt("A person took over.")
        if not self.was_interrupted:
            return self._policy(observation)
        if velocity is None:
            return np.full(self._station.rig.action_size, np.nan)  # brakes
        return steering_action(self._motion, velocity, self._station.settings.recorder)

    def _interrupt(self, reason: str) -> None:
        self.was_interrupted = True
        self._station.warn(reason)
