"""Train one peer on an arm task until it succeeds in 95% of episodes or its time is up; print JSON.

Peers get our reward, discount, network sizes, update ratio, n-step returns and normalised
observations. Their clock stops while they are evaluated and while our guiding data is made.
"""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

from rl_robot.config.settings import Settings
from rl_robot.methods.guided.teacher import KEPT_EPISODES, Teacher
from rl_robot.policies.mlp import fit_normaliser
from rl_robot.replay.experience import Episode
from rl_robot.tasks.layouts import LEAST_STD
from rl_robot.tasks.registry import DEFAULT_TASK, TASKS
from rl_robot.tasks.rig import Rig

PEERS = ("sbx-sac-guided", "sbx-sac", "sb3-sac", "sb3-ppo")
GUIDING_EPISODES = 224
EVALUATION_INTERVAL = 5.0  # s
TARGET = 0.95


class Stopwatch(BaseCallback):
    """Evaluates now and then, and ends training at the target or the time limit."""

    def __init__(
        self, environment: gymnasium.Env, limit: float, clock: Callable[[], float], spent: float
    ) -> None:
        super().__init__()
        self.environment, self.limit = environment, limit
        self.clock, self.started = clock, clock() - spent
        self.curve: list[dict[str, float]] = []
        self.seconds_to_target: float | None = None

    def _on_step(self) -> bool:
        now = self.clock()
        seconds = now - self.started
        if seconds < min(EVALUATION_INTERVAL * (len(self.curve) + 1), self.limit):
            return True
        rate = self._success_rate(10)
        if rate >= 0.8:
            rate = self._success_rate(200)
            self.seconds_to_target = seconds if rate >= TARGET else None
        self.curve.append({"seconds": seconds, "steps": self.num_timesteps, "success_rate": rate})
        self.started += self.clock() - now
        return seconds < self.limit and self.seconds_to_target is None

    def _success_rate(self, episodes: int) -> float:
        successes = 0
        for _ in range(episodes):
            observation, is_over = self.environment.reset()[0], False
            while not is_over:
                action = self.model.predict(observation, deterministic=True)[0]
                observation, _, terminated, truncated, info = self.environment.step(action)
                is_over = terminated or truncated
            successes += info["is_success"]
        return successes / episodes


def make_model(name: str, settings: Settings, make_environment: Any, seed: int) -> Any:
    ours, common = settings.learner, {"gamma": settings.reward.discount, "seed": seed}
    if name == "sb3-ppo":
        from stable_baselines3 import PPO

        environments = make_vec_env(make_environment, 8)
        return PPO("MlpPolicy", environments, n_steps=512, batch_size=256, device="cpu", **common)
    if name == "sb3-sac":
        from stable_baselines3 import SAC
    else:
        from sbx import SAC
    return SAC(
        "MlpPolicy",
        make_environment(),
        learning_starts=0 if name.endswith("guided") else ours.warm_up_steps,
        train_freq=32,
        gradient_steps=round(32 * ours.updates_per_step),
        n_steps=ours.return_steps,
        tau=ours.target_rate,
        ent_coef=f"auto_{ours.temperature}",
        policy_kwargs={"net_arch": {"pi": ours.actor_layers, "qf": ours.critic_layers}},
        **common,
    )


def fill_buffer(buffer: Any, episodes: list[Episode], normalise: Any) -> None:
    for episode in episodes:
        states = normalise(episode.observations)
        for step, (action, reward) in enumerate(zip(episode.actions, episode.rewards, strict=True)):
            is_last = step == len(episode.rewards) - 1
            info = {"TimeLimit.truncated": is_last and not episode.is_terminated}
            buffer.add(states[step], states[step + 1], action, reward, np.array([is_last]), [info])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--task", choices=TASKS, default=DEFAULT_TASK)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=900)
    parser.add_argument("--cpu-time", action="store_true", help="for one core that is shared")
    arguments = parser.parse_args()

    startup = time.process_time()  # imports so far
    settings = Settings(task=arguments.task)
    rig = Rig(settings.task_settings)
    teacher = Teacher(rig, settings.guided.searches, np.random.default_rng(0))
    lessons = [teacher.demonstrate(KEPT_EPISODES) for _ in range(GUIDING_EPISODES // KEPT_EPISODES)]
    sample = np.concatenate([lesson.observations for lesson in lessons])
    mean, scale = fit_normaliser(sample, LEAST_STD)

    def normalise(observations: np.ndarray) -> np.ndarray:
        return (observations - mean) * scale

    def make_environment() -> gymnasium.Env:
        environment = gymnasium.make(TASKS[arguments.task].gym_id)
        return gymnasium.wrappers.TransformObservation(environment, normalise, None)

    judge = make_environment()
    judge.reset(seed=arguments.seed + 1)
    clock = time.process_time if arguments.cpu_time else time.monotonic
    stopwatch = Stopwatch(judge, arguments.seconds, clock, startup)
    model = make_model(arguments.peer, settings, make_environment, arguments.seed)
    if arguments.peer.endswith("guided"):
        episodes = [episode for lesson in lessons for episode in lesson.episodes]
        fill_buffer(model.replay_buffer, episodes, normalise)
    model.learn(10**9, callback=stopwatch)
    print(json.dumps({"seconds_to_target": stopwatch.seconds_to_target, "curve": stopwatch.curve}))


if __name__ == "__main__":
    main()
