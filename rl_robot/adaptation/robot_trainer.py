"""Learning on the robot: after each attempt, fit the rig again and mend the policy."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from rl_robot.adaptation.fit_file import config_text
from rl_robot.adaptation.identification import MAX_SWINGS, identify
from rl_robot.adaptation.logs import ATTEMPTS_FOLDER
from rl_robot.adaptation.swings import LoggedSwing, logged_swings
from rl_robot.config.loader import changed
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.files import write_atomically
from rl_robot.core.seeds import Stream, episode_seeds, random_stream
from rl_robot.methods.guided.guided import Guided
from rl_robot.methods.interface import Method
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.recordings.bag import CutShortError, read_bag
from rl_robot.recordings.conversion import convert
from rl_robot.recordings.recording import Recording
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Episode, Replay
from rl_robot.runtime.actor import Actor, Actors, Job
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.local import LocalActors
from rl_robot.runtime.trainer import Progress, Trainer, Training
from rl_robot.tasks.rig import Rig

FIT_FILE = "identified.yaml"
SIMULATED_EPISODES = 32  # which fill the other half of the critic's batches


class RobotTrainer(Training):
    """The arm gets only exploration jobs. Every evaluation is in PyBullet, on the fitted rig.

    It gets no policy that has not passed there, or before the first fit on the configured rig.
    """

    def __init__(
        self,
        settings: Settings,
        rig: Rig,
        policy: Policy,
        folder: Path,
        actors: Actors,
        replay: Replay,
    ) -> None:
        super().__init__(settings, RigProblem(rig))
        self._configured, self._policy, self._folder = (settings, rig), policy, folder
        self._actors, self._replay = actors, replay
        self._random = random_stream(settings.seed, Stream.METHOD)
        self._swings: list[LoggedSwing] = []
        self._bags: set[Path] = set()
        self._critic: Method | None = None

    def run(self) -> Iterator[Progress]:
        bounds, streak, earlier = self.settings.robot, 0, self._recall()
        if earlier:
            with suppress(LearningError):
                yield self._refit()
        self.best = self._policy, self._score(self._policy)
        yield self._progress("the first policy, in simulation", self.best[1].figures(self.problem))
        if earlier:
            yield from self._learn(earlier[-1:], earlier[-1].is_success)
        while self.episodes < bounds.attempts and streak < bounds.catches_to_finish:
            if not self._passes(self.best[1]):
                yield from self._train_until_it_passes(self.best[1])
            noise = Exploration("gaussian", bounds.exploration_noise if self._critic else 0.0)
            seeds = episode_seeds(self._random, 1)
            self._actors.submit(Job(self._policy, seeds, noise, settings=self.settings))
            outcomes = self._actors.collect()
            self.episodes += 1
            self.steps += sum(outcome.steps for outcome in outcomes)
            is_catch = any(outcome.is_success for outcome in outcomes)
            streak = streak + 1 if is_catch else 0
            yield self._progress("on the robot", {"attempt": self.episodes, "catch": is_catch})
            yield from self._learn(self._replay.newest(), is_catch)
        self.status = "learned" if streak >= bounds.catches_to_finish else "capped"

    def _passes(self, score: Score) -> bool:
        required = self.settings.robot.required_catch_rate
        return score.success_rate >= required and not score.limit_violations

    def _train_until_it_passes(self, score: Score) -> Iterator[Progress]:
        """As `rl-robot train` does. Raises if that is not enough."""
        bounds = self.settings.robot
        yield self._progress(
            "The policy falls short in PyBullet, so the arm waits while another is trained",
            score.figures(self.problem) | {"required_catch_rate": bounds.required_catch_rate},
        )
        goal = {"training.target_catch_rate": bounds.required_catch_rate}
        settings = changed(self.settings, goal | {"training.steps": bounds.training_steps})
        replay, refusal = make_replay(settings), "The arm does not swing"
        with closing(self.problem.make_environment()) as environment:
            actors = LocalActors(Actor(environment), replay)
            trainer = Trainer(settings, self.problem, actors, replay)
            try:
                for progress in trainer.run():
                    if progress.milestone:
                        yield self._progress(progress.activity, progress.metrics)
            except LearningError as error:
                raise LearningError(f"{refusal}: {error}") from error
        self.evaluation_steps += trainer.evaluation_steps
        if not (trainer.has_learned and trainer.best):
            raise LearningError(
                f"{refusal}: no policy caught {bounds.required_catch_rate:.0%} in PyBullet without "
                "a violation. Check the rig's config, or raise robot.training_steps and resume."
            )
        self._policy, self.best, self._critic = trainer.best[0], trainer.best, None
        yield self._progress("new weights passed", trainer.best[1].figures(self.problem))

    def _recall(self) -> list[Episode]:
        """What an earlier process did in this folder. The bags hold all of it."""
        episodes, rig = [], self._configured[1]
        for recording in self._new_recordings():
            self.episodes += bool(recording.swings)
            if all(swing.end < math.inf for swing in recording.swings or ()):  # or it is no miss
                episodes += [each.episode(rig.settings) for each in convert(recording, rig)[0]]
        self.steps = sum(len(episode.actions) for episode in episodes)
        self._replay.add(episodes)
        return episodes

    def _new_recordings(self) -> Iterator[Recording]:
        settings, rig = self._configured
        for bag in sorted(set((self._folder / ATTEMPTS_FOLDER).glob("attempt-*")) - self._bags):
            self._bags.add(bag)
            try:
                recording = read_bag(bag, settings=settings)[0]
            except CutShortError:
                continue
            self._swings += logged_swings(recording, rig)
            yield recording

    def _learn(self, episodes: list[Episode], is_catch: bool) -> Iterator[Progress]:
        try:
            yield self._refit()
            yield from self._mend(episodes, is_catch)
        except (InputError, LearningError) as error:
            yield self._progress(f"nothing learned ({error})", {"attempt": self.episodes})

    def _refit(self) -> Progress:
        settings, rig = self._configured
        list(self._new_recordings())
        del self._swings[:-MAX_SWINGS]
        found = identify(self._swings, settings, rig)
        self.problem = RigProblem(Rig(found.settings.task_settings, rig.chain, rig.action_map))
        self.settings = found.settings  # only now, since that rig may be refused
        write_atomically(self._folder / FIT_FILE, config_text(found).encode())
        return self._progress(
            " ".join(["fitted", *found.skipped, *found.notes]), {"string_length": found.ball.length}
        )

    def _mend(self, episodes: list[Episode], is_catch: bool) -> Iterator[Progress]:
        score = self._score(self._policy)
        self.best = self._policy, score
        yield self._progress("the policy, on the fitted rig", score.figures(self.problem))
        if score.success_rate < self.settings.training.target_catch_rate:
            self._critic, candidate = None, self._retrained(episodes)
        elif is_catch or not (critic := self._refinement()):
            return
        else:  # what the model cannot explain, only the real episodes can teach
            critic.learn(self._replay, self.steps)
            candidate = critic.policy()
        trial = self._score(candidate)
        is_no_worse = self._critic is not None or trial.success_rate >= score.success_rate
        has_passed = self._passes(trial) and is_no_worse
        if has_passed:
            self._policy, self.best = candidate, (candidate, trial)
        else:
            self._critic = None
        yield self._progress(
            f"new weights {'passed' if has_passed else 'failed'}", trial.figures(self.problem)
        )

    def _retrained(self, episodes: list[Episode]) -> Policy:
        """The optimiser starts from the last swing, so that the motion changes little."""
        method = Guided(self.settings, self.problem, self._random)
        method.first_guesses = [episode.observations for episode in episodes]
        list(method.prepare(make_replay(self.settings)))
        return method.policy()

    def _refinement(self) -> Method | None:
        policy, updates = self._policy, self.settings.robot.critic_updates
        is_plain = isinstance(policy, MlpPolicy) and policy.sizes[-1] == policy.action_size
        if self._critic is None and is_plain and updates and self.steps:
            from rl_robot.methods.actor_critic.refinement import RobotRefinement  # imports PyTorch

            assert isinstance(policy, MlpPolicy)
            settings = changed(self.settings, {"learner.actor_layers": policy.sizes[1:-1].tolist()})
            noise = Exploration("gaussian", settings.learner.exploration_noise)
            simulated = self._simulate(
                Job(policy, episode_seeds(self._random, SIMULATED_EPISODES), noise)
            )
            self._critic = RobotRefinement(settings, self.problem, self._random, policy, simulated)
        return self._critic

    def _score(self, policy: Policy) -> Score:
        seeds = episode_seeds(self._random, self.settings.training.evaluation_episodes)
        return Score.of([episode.outcome for episode in self._simulate(Job(policy, seeds))])

    def _simulate(self, job: Job) -> list[Episode]:
        with closing(self.problem.make_environment()) as environment:
            episodes = [Actor(environment).run(job, seed) for seed in job.seeds]
        self.evaluation_steps += sum(len(episode.actions) for episode in episodes)
        return episodes

    def _progress(self, activity: str, metrics: dict[str, float]) -> Progress:
        return Progress("robot", activity, self.episodes, self.settings.robot.attempts, metrics)
