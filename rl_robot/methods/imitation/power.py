"""PoWER (Kober and Peters, 2009): a primitive becomes the weighted mean of its best tries."""

from dataclasses import replace

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import entries
from rl_robot.methods.imitation.demos import load_demos
from rl_robot.methods.interface import Method, Metrics, Stages
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.primitive import PrimitivePolicy
from rl_robot.replay.demonstrations import Demonstration
from rl_robot.replay.experience import Replay
from rl_robot.tasks.rig import Rig

REWARD_WIDTH = 0.1  # m; a return is read as the paper's exp(-(miss / width)²)
MISS_RANGE = (0.01, 0.15)  # m, within which the noise is in proportion to the miss


class Power(Method):
    saved = entries(policy="_policy", best_tries="_best")
    preparation_stages = 1

    def setup(self) -> None:
        self.require_one_motion()
        demo = load_demos(self.settings, self.rig)[0]
        self._policy = fit_primitive(demo, self.rig, self.settings.power.basis_spacing)
        self._best: list[tuple[float, Array]] = []  # rewards and weights, the best first

    def prepare(self, replay: Replay) -> Stages:
        yield "fitting the demonstration", {"seconds": self._policy.duration.item()}

    def explore(self) -> tuple[PrimitivePolicy, Exploration]:
        weights = self._policy.weights
        if self._best:  # the first attempt is the demonstration itself
            reward = np.clip(np.mean([reward for reward, _ in self._best]), 1e-9, 1)
            miss = np.clip(REWARD_WIDTH * np.sqrt(-np.log(reward)), *MISS_RANGE)
            weights = self.random.normal(weights, self.settings.power.noise * miss)
        self._tried = weights
        return replace(self._policy, weights=weights), Exploration("none")

    def review(self, replay: Replay) -> Metrics:
        reward = float(np.mean([episode.rewards.sum() for episode in replay.newest()]))
        tries = sorted([(reward, self._tried), *self._best], key=lambda each: -each[0])
        self._best = tries[: self.settings.power.kept_attempts]
        rewards, weights = zip(*self._best, strict=True)
        if min(rewards) >= 0 and max(rewards) > 0:
            self._policy = replace(self._policy, weights=np.average(weights, 0, rewards))
        return {"best_reward": rewards[0]}

    def policy(self) -> PrimitivePolicy:
        return self._policy


def fit_primitive(demo: Demonstration, rig: Rig, basis_spacing: float) -> PrimitivePolicy:
    steps = min(len(demo.actions), rig.episode_steps)
    if np.isfinite(demo.misses[:steps]).any():
        steps = min(steps, int(demo.misses[:steps].argmin()) + 1)
    goal = demo.observations[steps, rig.entries["joint_offset"]].astype(float)
    blank = replace(PrimitivePolicy.blank(rig, steps, basis_spacing), goal=goal)
    if demo.has_ball and rig.task.scales_with:
        lengths = demo.observations[:steps, blank.reads_length]
        blank = replace(blank, length=np.median(lengths, axis=0).astype(float))
    return blank.fitted(demo.observations[:steps], demo.actions[:steps])
