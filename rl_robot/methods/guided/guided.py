"""The default method: imitate the optimiser on the model, then follow the critic in PyBullet."""

from functools import cached_property

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.methods.guided.teacher import Teacher
from rl_robot.methods.imitation.demos import shown_motions
from rl_robot.methods.imitation.regression import fresh_policy, imitate
from rl_robot.methods.interface import Method, Metrics, Stages
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Replay


class Guided(Method):
    def __init__(self, settings: Settings, problem: Problem, random: np.random.Generator) -> None:
        self.preparation_stages = settings.guided.rounds + 2
        super().__init__(settings, problem, random)
        self._shown = shown_motions(settings, self.rig)
        self.first_guesses = [each.observations for each in self._shown]  # for the optimiser
        self._is_refining = False
        length = settings.guided.model_string_length
        try:
            self.model = (
                self.rig if length is None else self.rig.changed({"rig.string_length": length})
            )
        except InputError as error:
            raise InputError(f"guided.model_string_length does not fit: {error}") from error

    def prepare(self, replay: Replay) -> Stages:
        settings, random = self.settings.guided, self.random
        teacher = Teacher(self.model, settings.swings, random, self.first_guesses)
        yield "planning", {"plan_catch_rate": teacher.catch_rate}
        lesson = teacher.demonstrate(4 * settings.episodes)
        observations, actions = lesson.observations, lesson.actions
        policy = fresh_policy(observations, self.settings.learner.actor_layers, random)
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
            if round_number and catch_rate >= self.settings.training.target_catch_rate:
                break

    def learn(self, replay: Replay, steps: int) -> Metrics:
        self._is_refining = True
        return self._refinement.learn(replay, steps)

    def policy(self) -> Policy:
        return self._refinement.policy() if self._is_refining else self._imitator

    def explore(self) -> tuple[Policy, Exploration] | Trials | None:
        return self._refinement.explore()

    @cached_property
    def _refinement(self) -> Method:
        from rl_robot.methods.actor_critic.refinement import Refinement  # imports PyTorch

        shown = [each.episode(self.rig.settings) for each in self._shown if each.has_ball]
        return Refinement(self.settings, self.problem, self.random, self._imitator, shown)
