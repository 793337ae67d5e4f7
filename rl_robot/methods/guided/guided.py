"""The default method: imitate the optimiser on the model, then follow the critic in PyBullet."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rl_robot.core.errors import InputError
from rl_robot.core.experience import Replay
from rl_robot.core.settings import Settings
from rl_robot.methods.guided.imitation import imitate
from rl_robot.methods.guided.teacher import Teacher
from rl_robot.methods.interface import Method, Metrics
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy, fit_normaliser, initial_parameters
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.rig import Rig
from rl_robot.tasks.observation import OBSERVATION_SIZE


class Guided:
    def __init__(self, settings: Settings, rig: Rig, random: np.random.Generator) -> None:
        self.preparation_stages = settings.guided.rounds + 2
        self._settings, self._rig, self._random = settings, rig, random
        self._is_refining = False
        length = settings.guided.model_string_length
        try:
            self._model = rig if length is None else rig.with_string_length(length)
        except InputError as error:
            raise InputError(f"guided.model_string_length does not fit: {error}") from error

    def prepare(self, replay: Replay) -> Iterator[tuple[str, Metrics]]:
        settings, random = self._settings.guided, self._random
        teacher = Teacher(self._model, settings.swings, random)
        yield "planning", {"plan_catch_rate": teacher.catch_rate}
        lesson = teacher.demonstrate(4 * settings.episodes)
        observations, actions = lesson.observations, lesson.actions
        sizes = [OBSERVATION_SIZE, *self._settings.learner.actor_layers, ACTIONS]
        parameters = initial_parameters(sizes, 1, random)[0]
        policy = MlpPolicy(np.array(sizes), parameters, *fit_normaliser(observations), ACTIONS)
        for round_number in range(settings.rounds + 1):
            if round_number:
                lesson = teacher.correct(policy, settings.episodes)
                observations = np.concatenate([observations, lesson.observations])
                actions = np.concatenate([actions, lesson.actions])
            replay.add(lesson.episodes)
            policy, error = imitate(
                policy, observations, actions, settings.imitation_updates, random
            )
            self._imitator, catch_rate = policy, teacher.examine(policy, 2 * settings.episodes)
            yield "imitating", {"action_error": error, "model_catch_rate": catch_rate}
            if round_number and catch_rate >= self._settings.training.target_catch_rate:
                break

    def learn(self, replay: Replay, steps: int) -> Metrics:
        self._is_refining = True
        return self._refinement.learn(replay, steps)

    def policy(self) -> MlpPolicy:
        return self._refinement.policy() if self._is_refining else self._imitator

    def exploration(self) -> Exploration:
        return self._refinement.exploration()

    @cached_property
    def _refinement(self) -> Method:
        from rl_robot.methods.actor_critic.refinement import Refinement  # imports PyTorch

        return Refinement(self._settings, self._rig, self._random, self._imitator)
