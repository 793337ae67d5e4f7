"""Jobs, and the actor that runs their episodes in an environment, one at a time."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

import numpy as np

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.packing import Message
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Act, Policy
from rl_robot.policies.kinds import KINDS
from rl_robot.problems.problem import Environment
from rl_robot.replay.experience import Episode, Outcome

Look = Callable[[dict[str, Any]], None]  # gets the `info` of each reset and step


@dataclass(frozen=True)
class Job:
    """Episodes to run. A seed decides its whole episode, whichever actor runs it."""

    policy: Policy
    seeds: list[int]
    exploration: Exploration | None = None  # None evaluates, and nothing is stored
    step_limit: int | None = None  # for each episode
    settings: Settings | None = None  # on a real arm, with the rig as last fitted

    def part(self, start: int, stop: int) -> "Job":
        return replace(self, seeds=self.seeds[start:stop])


def encode_job(job: Job | Trials) -> Message:
    common = {"seeds": job.seeds, "step_limit": job.step_limit}
    if isinstance(job, Trials):
        parts = {name: tuple(each) for name, each in vars(job).items() if isinstance(each, Message)}
        return encode_state(parts).plus(**common, first=job.first)
    exploration = job.exploration and asdict(job.exploration)
    settings = job.settings and job.settings.model_dump(mode="json")
    policy = encode_state({"policy": job.policy})
    return policy.plus(**common, exploration=exploration, settings=settings)


def decode_job(message: Message) -> Job | Trials:
    header, parts = message.header, decode_state(message, KINDS)
    if "news" in parts:
        news, snapshot = Message(*parts["news"]), parts.get("snapshot")
        snapshot = snapshot and Message(*snapshot)
        return Trials(header["seeds"], news, snapshot, header["first"], header["step_limit"])
    exploration = header["exploration"] and Exploration(**header["exploration"])
    settings = header["settings"] and validate(Settings, header["settings"])
    return Job(parts["policy"], header["seeds"], exploration, header["step_limit"], settings)


class Actors(Protocol):
    """One or more actors, with a replay buffer behind them."""

    def submit(self, job: Job | Trials) -> None:
        """Begin a job. Actors in other processes work while the trainer learns."""

    def collect(self) -> list[Outcome]:
        """Finish the job. Only now do its episodes enter the replay, in the order of its seeds."""


class Actor:
    def __init__(self, environment: Environment, look: Look = lambda _: None) -> None:
        self.environment, self._look = environment, look

    def run(self, job: Job, seed: int) -> Episode:
        if job.exploration is None:
            return self.play(job.policy.start(), seed, job.step_limit)
        drawn: list[Array] = []
        act = job.exploration.start(job.policy, np.random.default_rng([seed, 1]), drawn)
        episode = self.play(act, seed, job.step_limit)
        return replace(episode, drawn=np.array(drawn, np.float32))

    def play(self, act: Act, seed: int, step_limit: int | None = None) -> Episode:
        first, info = self.environment.reset(seed=seed % 2**32)  # some tasks take no larger seed
        self._look(info)
        observations, rewards = [first], []
        actions: list[Array] = []
        terminated = truncated = False
        while not (terminated or truncated or len(actions) == step_limit):
            actions.append(act(observations[-1]).astype(np.float32))
            observation, reward, terminated, truncated, info = self.environment.step(actions[-1])
            self._look(info)
            observations.append(observation)
            rewards.append(reward)
        return Episode(
            np.array(observations, np.float32),
            np.array(actions),
            np.array(rewards, np.float32),
            is_terminated=bool(terminated),
            is_success=bool(info.get("is_success")),
            limit_violations=info.get("limit_violations", 0),
        )
