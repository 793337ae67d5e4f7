"""The default method: imitate the optimiser on the model, then follow the critic in PyBullet."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from rl_robot.core.errors import InputError
from rl_robot.core.experience import Batch, Replay
from rl_robot.core.settings import Settings
from rl_robot.methods.actor_critic.anchored import AnchoredTd3
from rl_robot.methods.actor_critic.method import OffPolicy
from rl_robot.methods.guided.teacher import Lesson, Teacher
from rl_robot.methods.interface import Metrics
from rl_robot.methods.networks import Adam, as_tensor
from rl_robot.policies.exploration import Exploration
from rl_robot.robots.rig import Rig

IMITATION_BATCH = 256
IMITATION_LEARNING_RATE = 5e-3  # at the start of a round; it falls to zero along a cosine
CRITIC_HEAD_START = 2000  # updates before the actor follows it
HUBER_WIDTH = 0.05  # a plan's feedback is wrong far from the plan, so large errors count linearly


class Guided(OffPolicy):
    learner_class = AnchoredTd3

    def __init__(self, settings: Settings, rig: Rig, random: np.random.Generator) -> None:
        super().__init__(settings, rig, random)
        self.preparation_stages = settings.guided.rounds + 2
        self.learner.actor_optimiser.learning_rate = settings.guided.actor_learning_rate
        self._random = random
        length = settings.guided.model_string_length
        try:
            self._model = rig if length is None else rig.with_string_length(length)
        except InputError as error:
            raise InputError(f"guided.model_string_length does not fit: {error}") from error

    def prepare(self, replay: Replay) -> Iterator[tuple[str, Metrics]]:
        settings = self.settings.guided
        teacher = Teacher(self._model, settings.swings, self._random)
        yield "planning", {"plan_catch_rate": teacher.catch_rate}
        lessons = [teacher.demonstrate(2 * settings.episodes)]
        self.learner.fit_normaliser(lessons[0].observations)
        optimiser = Adam(self.learner.actor.flat, IMITATION_LEARNING_RATE)
        for round_number in range(settings.rounds + 1):
            if round_number:
                lessons.append(teacher.correct(self.policy(), settings.episodes))
            replay.add(lessons[-1].episodes)
            loss = self._imitate(lessons, optimiser)
            catch_rate = teacher.examine(self.policy(), settings.episodes)
            yield "imitating", {"imitation_loss": loss, "model_catch_rate": catch_rate}

    def end_warm_up(self, replay: Replay) -> None:
        """The normaliser is already fitted."""

    def update(self, batch: Batch) -> float:
        is_trusted = self.learner.updates >= CRITIC_HEAD_START
        return self.learner.update(
            batch, actor_too=is_trusted and self.settings.guided.critic_gradients
        )

    def exploration(self) -> Exploration:
        return self.learner.exploration()

    def _imitate(self, lessons: list[Lesson], optimiser: Adam) -> float:
        actor, updates = self.learner.actor, self.settings.guided.imitation_updates
        observations = self.learner.normalise(
            np.concatenate([each.observations for each in lessons])
        )
        actions = as_tensor(np.concatenate([each.actions for each in lessons]))
        batches = torch.from_numpy(
            self._random.integers(len(actions), size=(updates, IMITATION_BATCH))
        )
        for update, batch in enumerate(batches):
            predicted = actor(observations.index_select(0, batch))[0].tanh()
            wanted = actions.index_select(0, batch)
            loss = torch.nn.functional.smooth_l1_loss(predicted, wanted, beta=HUBER_WIDTH)
            optimiser.learning_rate = (
                IMITATION_LEARNING_RATE * math.cos(math.pi / 2 * update / updates) ** 2
            )
            optimiser.step(actor.gradient(loss))
        return loss.item()
