"""SAC's updates a second on one core: ours, SB3's and SBX's, and what the arithmetic allows."""

import json
import time
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np
import sbx
import stable_baselines3
import torch

from rl_robot.config.loader import load_settings
from rl_robot.methods.actor_critic.sac import SacMethod
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.runtime.actor import Actor, Job

TASK, BATCH, TURNS = "Pendulum-v1", 256, 5
# In forward passes: twin targets, twin critics with both gradients, twins for the actor's gradient,
# and the actor for the target and with both gradients.
PASSES = 2 + 2 * 3 + 2 * 2 + 1 + 3

Updates = Callable[[int], object]


def ours(width: int) -> Updates:
    layers = [f"learner.{name}_layers=[{width}, {width}]" for name in ("actor", "critic")]
    same = f"learner.batch_size={BATCH}", "learner.layer_norm=false"
    settings = load_settings([], ["method=sac", f"env={TASK}", *layers, *same])
    problem, replay = make_problem(settings), make_replay(settings)
    method = SacMethod(settings, problem, np.random.default_rng(0))
    actor = Actor(problem.make_environment())
    policy, exploration = method.explore()
    replay.add([actor.run(Job(policy, [], exploration), seed) for seed in range(5)])
    return partial(method.update_many, [replay])


def peer(kind: type, width: int) -> Updates:
    options = {"learning_starts": 1000, "policy_kwargs": {"net_arch": [width, width]}}
    model = kind("MlpPolicy", gymnasium.make(TASK), batch_size=BATCH, **options).learn(1001)

    def update(count: int) -> None:
        model.train(count, BATCH)
        model.predict(np.zeros(3))  # waits for JAX

    return update


def arithmetic_limit(width: int) -> float:
    """From the best rate of float32 matrix products here."""
    matrix, fastest = np.ones((1024, 1024), np.float32), np.inf
    for _ in range(10):
        started = time.process_time()
        matrix @ matrix
        fastest = min(fastest, time.process_time() - started)
    return 1024**3 / fastest / (PASSES * BATCH * width * (width + 5))


def main() -> None:
    torch.set_num_threads(1)
    for width, count in ((64, 400), (256, 80)):
        learners = {
            "ours": ours(width),
            "sb3": peer(stable_baselines3.SAC, width),
            "sbx": peer(sbx.SAC, width),
        }
        rates = dict.fromkeys(learners, 0)
        for _ in range(TURNS):  # the best turn of each, since the first compiles
            for name, update in learners.items():
                started = time.process_time()
                update(count)
                rates[name] = max(rates[name], round(count / (time.process_time() - started)))
        print(json.dumps({"width": width, **rates, "limit": round(arithmetic_limit(width))}))


if __name__ == "__main__":
    main()
