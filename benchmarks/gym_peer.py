"""SB3 or SBX with RL Baselines3 Zoo's settings (2.9), until it passes the test that ours must."""

import argparse
import importlib
import json
import sys
from typing import Any

import gymnasium
import numpy as np

ACTOR_CRITIC = {
    "gamma": 0.98,
    "buffer_size": 200_000,
    "learning_starts": 10_000,
    "learning_rate": 1e-3,
    "policy_kwargs": {"net_arch": [400, 300]},
}
STATE_NOISE = {"n_steps": 1024, "gamma": 0.9, "use_sde": True, "sde_sample_freq": 4}
# Environments at once, the planned steps, and the settings.
ZOO: dict[str, tuple[int, int, dict[str, Any]]] = {
    "ddpg": (1, 20_000, ACTOR_CRITIC),
    "td3": (1, 20_000, ACTOR_CRITIC),
    "sac": (1, 20_000, {"learning_rate": 1e-3}),
    "ppo": (4, 100_000, STATE_NOISE | {"learning_rate": 1e-3}),
    "trpo": (2, 100_000, STATE_NOISE | {"n_critic_updates": 15}),
    "a2c": (8, 500_000, {}),
    "dqn": (
        1,
        50_000,
        {
            "learning_rate": 2.3e-3,
            "batch_size": 64,
            "buffer_size": 100_000,
            "learning_starts": 1000,
            "target_update_interval": 10,
            "train_freq": 256,
            "gradient_steps": 128,
            "exploration_fraction": 0.16,
            "exploration_final_eps": 0.04,
            "policy_kwargs": {"net_arch": [256, 256]},
        },
    ),
}
LIBRARIES = {"sb3": set(ZOO), "sbx": set(ZOO) - {"trpo", "a2c"}}


def make_model(library: str, method: str, task: str, seed: int) -> Any:
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.noise import NormalActionNoise

    environments, _, settings = ZOO[method]
    module = {"sb3": "sb3_contrib" if method == "trpo" else "stable_baselines3"}.get(
        library, library
    )
    if method in ("ddpg", "td3"):
        settings = settings | {"action_noise": NormalActionNoise(np.zeros(1), np.full(1, 0.1))}
    if library == "sbx":  # which has no state-dependent noise
        settings = {key: value for key, value in settings.items() if "sde" not in key}
    kind = getattr(importlib.import_module(module), method.upper())
    return kind("MlpPolicy", make_vec_env(task, environments, seed), seed=seed, **settings)


def passes(model: Any, task: str, target: float) -> bool:
    """As our trainer judges, but with ten episodes side by side, which suits these libraries."""
    environments, returns = gymnasium.make_vec(task, 10, vectorization_mode="sync"), []
    while len(returns) < 100:
        seen = environments.reset(seed=model.num_timesteps + len(returns))[0]
        totals = 0
        is_running = np.ones(10, bool)
        while is_running.any():
            seen, rewards, *endings, _ = environments.step(
                model.predict(seen, deterministic=True)[0]
            )
            totals = totals + rewards * is_running
            is_running = is_running & ~np.any(endings, axis=0)
        returns += list(totals)
        error = np.std(returns, ddof=1) / np.sqrt(len(returns))
        if np.mean(returns) + error < target:
            return False
    return bool(np.mean(returns) - error >= target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in {
        "library": str,
        "method": str,
        "task": str,
        "target": float,
        "seed": int,
    }.items():
        parser.add_argument(f"--{name}", type=kind, required=True)
    arguments = parser.parse_args()
    model = make_model(arguments.library, arguments.method, arguments.task, arguments.seed)
    is_off_policy = hasattr(model, "learning_starts")
    interval = 1000 if is_off_policy else 5000
    due = getattr(model, "learning_starts", 0) + interval

    def check(*_: object) -> bool:
        nonlocal due
        if model.num_timesteps >= due:
            due += interval
            if passes(model, arguments.task, arguments.target):
                print(json.dumps({"steps": model.num_timesteps}))
                sys.exit()
        return True

    model.learn(ZOO[arguments.method][1], callback=check)
    sys.exit("It never passed.")


if __name__ == "__main__":
    main()
