"""Off-policy actor-critic and Q-learning. Most differ only in their settings."""

from rl_robot.methods.entry import MethodEntry, Values
from rl_robot.methods.settings import TECHNIQUES

TD3 = "td3:Td3Method"
Q_LEARNING = frozenset(TECHNIQUES)
ACTOR_CRITIC = Q_LEARNING - {"dueling", "double"}
NOISE_COLOURS = frozenset({"gaussian", "ou", "pink", "coloured"})
DISCRETE_EXPLORATION = frozenset({"epsilon-greedy", "parameter", "noisy"})
CONTINUOUS_EXPLORATION = NOISE_COLOURS | DISCRETE_EXPLORATION

SMALL_CRITICS: Values = {"critic_layers": [64, 64]}
SINGLE_CRITIC: Values = {"critics": 1, "target_noise": 0.0, "policy_delay": 1}
GREEDY: Values = SMALL_CRITICS | {"critics": 1, "exploration": "epsilon-greedy"}
GYM_ROUNDS: Values = {"round_steps": 200, "overlap": False, "evaluation_interval": 1000}
GYM_LEARNER: Values = SMALL_CRITICS | {
    "warm_up_steps": 1000,
    "updates_per_step": 1.0,
    "batch_size": 128,
    "return_steps": 3,
    "actor_learning_rate": 1e-3,
    "critic_learning_rate": 2e-3,
}


def _actor_critic(summary: str, method: str, learner: Values) -> MethodEntry:
    return MethodEntry(
        summary,
        f"rl_robot.methods.actor_critic.{method}",
        demos="optional",
        techniques=ACTOR_CRITIC,
        explorations=CONTINUOUS_EXPLORATION,
        defaults={"learner": learner},
        gym_defaults={"learner": GYM_LEARNER, "training": GYM_ROUNDS},
    )


def _q_learning(summary: str, learner: Values) -> MethodEntry:
    pace = {"updates_per_step": 0.25, "return_steps": learner["return_steps"]}
    return MethodEntry(
        summary,
        "rl_robot.methods.q_learning.dqn:DqnMethod",
        demos="optional",
        techniques=Q_LEARNING,
        explorations=DISCRETE_EXPLORATION,
        defaults={"learner": GREEDY | learner},
        gym_defaults={"learner": GYM_LEARNER | pace, "training": GYM_ROUNDS},
    )


METHODS = {
    "ddpg": _actor_critic("Deep deterministic policy gradient.", TD3, SINGLE_CRITIC),
    "td3": _actor_critic("DDPG with twin critics, smoothed targets and a delayed actor.", TD3, {}),
    "sac": _actor_critic("Soft actor-critic.", "sac:SacMethod", SMALL_CRITICS),
    "d4pg": _actor_critic(
        "DDPG with a distributional critic and prioritised replay.",
        TD3,
        SINGLE_CRITIC | {"distributional": True, "prioritised": True},
    ),
    "value-flow": MethodEntry(
        "Acts from a state's value: a learned flow goes uphill, and an inverse model follows it.",
        "rl_robot.methods.actor_critic.flow:FlowMethod",
        demos="optional",
        techniques=ACTOR_CRITIC - {"memory_steps", "distributional"},
        explorations=NOISE_COLOURS | {"epsilon-greedy", "parameter"},
        defaults={"learner": SMALL_CRITICS | {"return_steps": 1}},
        gym_defaults={"learner": GYM_LEARNER | {"return_steps": 1}, "training": GYM_ROUNDS},
    ),
    "dqn": _q_learning("Deep Q-learning.", {"return_steps": 3}),
    "rainbow": _q_learning(
        "DQN with double, dueling, distributional and noisy networks, and prioritised replay.",
        {"return_steps": 5, "exploration": "noisy"}
        | dict.fromkeys(("double", "dueling", "distributional", "prioritised"), True),
    ),
    "drqn": _q_learning(
        "Recurrent DQN, for tasks that hide part of their state.",
        {"return_steps": 3, "memory_steps": 4},
    ),
}
