"""Learning on the robot: after each attempt, fit the rig again and mend the policy."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from rl_robot.adaptation.attempts import LoggedAttempt, logged_attempts
from rl_robot.adaptation.bounce_fit import bounce_keys
from rl_robot.adaptation.fit_file import config_text
from rl_robot.adaptation.identification import MAX_ATTEMPTS, identify
from rl_robot.adaptation.logs import ATTEMPTS_FOLDER
from rl_robot.config.loader import changed
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.files import write_atomically
from rl_robot.core.seeds import episode_seeds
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
from rl_robot.runtime.trainer import Progress, Trainer
from rl_robot.tasks.rig import Rig

FIT_FILE = "identified.yaml"
SIMULATED_EPISODES = 32  # which fill the other half of the critic's batches


class RobotTrainer(Trainer):
    """The arm gets only exploration jobs. Every evaluation is in PyBullet, on the fitted rig.

    It gets no policy that has not passed there, or before the first fit on the configured rig.
    """

    has_checkpoints = False  # its attempts' bags hold all that it needs

    def __init__(
        self,
        settings: Settings,
        rig: Rig,
        policy: Policy,
        folder: Path,
        actors: Actors,
        replay: Replay,
    ) -> None:
        super().__init__(settings, RigProblem(rig), actors, replay)
        self._configured, self._policy, self._folder = (settings, rig), policy, folder
        self._random, self._streak = self.method.random, 0  # of successes
        self._attempts: list[LoggedAttempt] = []
        self._bags: set[Path] = set()
        self._critic: Method | None = None

    def _prepare(self) -> Iterator[Progress]:
        if earlier := self._recall():
            with suppress(LearningError):
                yield self._refit()
        yield self._rescore("the first policy, in simulation")
        if earlier:
            yield from self._learn(earlier[-1:], earlier[-1].is_success)

    def _is_out_of_attempts(self) -> bool:
        return self.episodes >= self.settings.robot.attempts

    def _is_spent(self) -> bool:
        return self._is_out_of_attempts()

    def _is_evaluation_due(self) -> bool:
        return not (self._is_spent() or self._passes(self._last_score))

    def _next_round(self) -> tuple[Policy, Exploration]:
        noise = self.settings.robot.exploration_noise if self._critic else 0.0
        return self._policy, Exploration("gaussian", noise)

    def _explore(self, policy: Policy, exploration: Exploration) -> Iterator[Progress]:
        seeds, attempt = episode_seeds(self._random, 1), self.episodes + 1
        self.actors.submit(Job(policy, seeds, exploration, settings=self.settings))
        is_success = any(outcome.is_success for outcome in self._collect())
        self.episodes = attempt  # even if it gave no episode, or several
        self._streak = self._streak + 1 if is_success else 0
        self.has_learned = self._streak >= self.settings.robot.catches_to_finish
        yield self._progress("on the robot", {"attempt": attempt, "success": is_success})
        yield from self._learn(self.replay.newest(), is_success)

    def _rescore(self, activity: str) -> Progress:
        return self._adopt(self._policy, self._score(self._policy), activity)

    def _adopt(self, policy: Policy, score: Score, activity: str) -> Progress:
        self._policy, self._last_score, self.best = policy, score, (policy, score)
        return self._progress(activity, score.figures(self.problem))

    def _passes(self, score: Score) -> bool:
        required = self.settings.robot.required_catch_rate
        return score.success_rate >= required and not score.limit_violations

    def _evaluate(self) -> Iterator[Progress]:
        """Train as `rl-robot train` does, until an evaluation passes. Raises if none does."""
        bounds, score = self.settings.robot, self._last_score
        yield self._progress(
            "The policy falls short in PyBullet, so the arm waits while another is trained",
            score.figures(self.problem) | {"required_rate": bounds.required_catch_rate},
        )
        goal = {"training.target_catch_rate": bounds.required_catch_rate}
        settings = changed(self.settings, goal | {"training.steps": bounds.training_steps})
        replay, refusal = make_replay(settings), "The arm does not move"
        with closing(LocalActors(settings, self.problem, replay)) as actors:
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
                f"{refusal}: no policy succeeded in {bounds.required_catch_rate:.0%} in PyBullet "
                "with no violation. Check the config, or raise robot.training_steps and resume."
            )
        self._critic = None
        yield self._adopt(*trainer.best, "new weights passed")

    def _recall(self) -> list[Episode]:
        """What an earlier process did in this folder. The bags hold all of it."""
        episodes, rig = [], self._configured[1]
        for recording in self._new_recordings():
            self.episodes += bool(recording.attempts)
            if all(each.end < math.inf for each in recording.attempts or ()):  # or it did not fail
                episodes += [each.episode(rig) for each in convert(recording, rig)[0]]
        self.steps = sum(len(episode.actions) for episode in episodes)
        self.replay.add(episodes)
        return episodes

    def _new_recordings(self) -> Iterator[Recording]:
        settings, rig = self._configured
        for bag in sorted(set((self._folder / ATTEMPTS_FOLDER).glob("attempt-*")) - self._bags):
            self._bags.add(bag)
            try:
                recording = read_bag(bag, settings=settings)[0]
            except CutShortError:
                continue
            self._attempts += logged_attempts(recording, rig)
            yield recording

    def _learn(self, episodes: list[Episode], is_success: bool) -> Iterator[Progress]:
        try:
            yield self._refit()
            yield from self._mend(episodes, is_success)
        except (InputError, LearningError) as error:
            yield self._progress(f"nothing learned ({error})", {"attempt": self.episodes})

    def _refit(self) -> Progress:
        settings, rig = self._configured
        list(self._new_recordings())
        del self._attempts[:-MAX_ATTEMPTS]
        found = identify(self._attempts, settings, rig)
        self.problem = RigProblem(Rig(found.settings.task_settings, rig.chain, rig.action_map))
        self.settings = found.settings  # only now, since that rig may be refused
        write_atomically(self._folder / FIT_FILE, config_text(found).encode())
        keys = [*rig.task.fitted, *bounce_keys(rig)]
        values = {key: float(self.problem.rig.record[key]) for key in keys}
        return self._progress(" ".join(["fitted", *found.skipped, *found.notes]), values)

    def _mend(self, episodes: list[Episode], is_success: bool) -> Iterator[Progress]:
        yield self._rescore("the policy, on the fitted rig")
        score = self._last_score
        if score.success_rate < self.settings.training.target_catch_rate:
            self._critic, candidate = None, self._retrained(episodes)
        elif is_success or not (critic := self._refinement()):
            return
        else:  # what the model cannot explain, only the real episodes can teach
            critic.learn(self.replay, self.steps)
            candidate = critic.policy()
        trial = self._score(candidate)
        is_no_worse = self._critic is not None or trial.success_rate >= score.success_rate
        if self._passes(trial) and is_no_worse:
            yield self._adopt(candidate, trial, "new weights passed")
        else:
            self._critic = None
            yield self._progress("new weights failed", trial.figures(self.problem))

    def _retrained(self, episodes: list[Episode]) -> Policy:
        """The optimiser starts from the last attempt, so that the motion changes little."""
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
