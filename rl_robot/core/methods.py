"""The learning methods. Listing them imports none."""

from typing import NamedTuple


class MethodEntry(NamedTuple):
    summary: str
    location: str  # module:class, made with (settings, rig, random)


METHODS = {
    "guided": MethodEntry(
        "Imitates a trajectory optimiser on the compiled model, then improves by actor-critic.",
        "rl_robot.methods.guided.guided:Guided",
    ),
    "sac": MethodEntry(
        "Soft actor-critic, from scratch.", "rl_robot.methods.actor_critic.method:SacMethod"
    ),
    "td3": MethodEntry(
        "Twin delayed deep deterministic policy gradient, from scratch.",
        "rl_robot.methods.actor_critic.method:Td3Method",
    ),
}
