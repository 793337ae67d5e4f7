"""The learning methods. Listing them imports none."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple


class MethodEntry(NamedTuple):
    summary: str
    location: str  # module:class, below rl_robot.methods
    demos: Literal["needed", "optional"] = "optional"
    defaults: Mapping[str, Mapping[str, Any]] = {}  # by section, where they are not the usual ones


SMALL_CRITICS: dict[str, dict[str, Any]] = {"learner": {"critic_layers": [64, 64]}}

METHODS = {
    "guided": MethodEntry(
        "Imitates a trajectory optimiser on the compiled model, then improves by actor-critic.",
        "guided.guided:Guided",
    ),
    "gps": MethodEntry(
        "Guided policy search, by importance sampling.",
        "guided.gps:GuidedPolicySearch",
        defaults={"training": {"round_episodes": 20, "evaluation_interval": 5000}},
    ),
    "sac": MethodEntry(
        "Soft actor-critic.", "actor_critic.method:SacMethod", defaults=SMALL_CRITICS
    ),
    "td3": MethodEntry(
        "Twin delayed deep deterministic policy gradient.", "actor_critic.method:Td3Method"
    ),
    "power": MethodEntry(
        "Improves one demonstration's movement primitive, open loop, from a still ball.",
        "imitation.power:Power",
        "needed",
        {
            "episode": {"start_angle": 0.0},
            "reward": {"approach": 0.0, "catch": 0.0, "effort": 0.0, "shaping": 0.0},
            "training": {"round_episodes": 1, "evaluation_interval": 800, "patience": 40_000},
        },
    ),
    "bc": MethodEntry("Behaviour cloning.", "imitation.bc:BehaviourCloning", "needed"),
    "offline": MethodEntry(
        "Implicit Q-learning, from good and bad demonstrations alone.",
        "imitation.offline:Offline",
        "needed",
        {"learner": {"actor_learning_rate": 3e-3, "critic_layers": [64, 64], "return_steps": 10}},
    ),
    "irl": MethodEntry(
        "Learns a reward from demonstrations, and runs SAC on it.",
        "imitation.irl:InverseRl",
        "needed",
        SMALL_CRITICS,
    ),
    "skild": MethodEntry(
        "Learns skills from recorded episodes, then RL over them, guided by the catches.",
        "imitation.skild:Skild",
        "needed",
        SMALL_CRITICS | {"imitation": {"updates": 8000}},
    ),
}
