"""The default method: imitate the optimiser on the model, then follow the critic in PyBullet."""

import numpy as np

from rl_robot.core.state import State, entries
from rl_robot.methods.guided.teacher import Teacher
from rl_robot.methods.imitation.demos import load_demos
from rl_robot.methods.imitation.regression import fresh_policy, imitate
from rl_robot.methods.interface import Method, Metrics, Stages
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.experience import Replay


class Guided(Method):
    saved = entries(imitator="_imitator", refinement="_refinement")

    def setup(self) -> None:
        settings = self.settings
        self.preparation_stages = settings.guided.rounds + 2
        self._demos = load_demos(settings, self.rig)
        self.first_guesses = [each.observations for each in self._demos]  # for the optimiser
        self._refinement: Method | None = None  # made late, since it imports PyTorch
        self.model = settings.guided.model_of(self.rig)

    def prepare(self, replay: Replay) -> Stages:
        settings, random = self.settings.guided, self.random
        teacher = Teacher(self.model, settings.searches, random, self.first_guesses)
        yield "planning", {"plan_success_rate": teacher.success_rate} if teacher.plan else {}
        lesson = teacher.demonstrate(4 * settings.episodes)
        observations, actions = lesson.observations, lesson.actions
        policy = fresh_policy(observations, actions, self.settings.learner.actor_layers, random)
        for round_number in range(settings.rounds + 1):
            if round_number:
                lesson = teacher.correct(policy.act, settings.episodes)
                observations = np.concatenate([observations, lesson.observations])
                actions = np.concatenate([actions, lesson.actions])
            replay.add(lesson.episodes)
            policy, error = imitate(
                policy, observations, actions, settings.imitation_updates, random
            )
            self._imitator = policy
            success_rate = teacher.evaluate(policy.act, 2 * settings.episodes)
            yield "imitating", {"action_error": error, "model_success_rate": success_rate}
            if round_number and success_rate >= self.settings.training.target_catch_rate:
                break

    def learn(self, replay: Replay, steps: int) -> Metrics:
        return self._refine().learn(replay, steps)

    def policy(self) -> Policy:
        return self._refinement.policy() if self._refinement else self._imitator

    def explore(self) -> tuple[Policy, Exploration] | Trials | None:
        return self._refine().explore()

    def load_state(self, state: State) -> None:
        super().load_state(state | {"refinement": None} if state.get("refinement") else state)
        if state["refinement"]:  # which starts from the imitator
            self._refine()
            super().load_state(state)

    def _refine(self) -> Method:
        if self._refinement is None:
            from rl_robot.methods.actor_critic.refinement import Refinement

            demos = [each.episode(self.rig) for each in self._demos if each.has_ball]
            start = self._imitator
            self._refinement = Refinement(self.settings, self.problem, self.random, start, demos)
        return self._refinement
