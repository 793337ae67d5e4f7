"""The learning methods. Listing them imports none."""

from rl_robot.core.plugins import load_plugin, plugin_names
from rl_robot.methods.actor_critic import settings as off_policy
from rl_robot.methods.entry import Defaults, MethodEntry
from rl_robot.methods.guided import settings as guided
from rl_robot.methods.imitation import settings as imitation
from rl_robot.methods.on_policy import settings as on_policy
from rl_robot.methods.search import settings as search
from rl_robot.methods.tabular import settings as tabular
from rl_robot.tasks.registry import task_schema

METHODS = (
    guided.METHODS
    | off_policy.METHODS
    | on_policy.METHODS
    | imitation.METHODS
    | tabular.METHODS
    | search.METHODS
)
GYM_DEFAULTS: Defaults = {
    "reward": {"discount": 0.99},
    "training": {"evaluation_episodes": 100, "patience": 300_000},
}
# These tasks take very short steps, so each action is held for two. Their episodes are long, and
# a sparse reward is found sooner from many starts.
DM_CONTROL_DEFAULTS: Defaults = {
    "gym": {"action_repeat": 2},
    "reward": {"discount": 0.98},
    "learner": {
        "warm_up_steps": 6000,
        "exploration_noise": 0.4,
        "temperature": 0.1,
        "updates_per_step": 0.5,
    },
    "training": {"evaluation_interval": 2500, "evaluation_episodes": 20, "exploring_steps": 50},
}


def method_names() -> list[str]:
    return list(METHODS | dict.fromkeys(plugin_names("methods")))


def find_method(name: str) -> MethodEntry:
    """Ours, or another package's. Raises ValueError if there is none."""
    entry = METHODS.get(name) or load_plugin("methods", name)
    if not isinstance(entry, MethodEntry):
        raise ValueError(f"no method is called {name!r}; choose from {', '.join(method_names())}")
    return entry


def default_layers(name: str, env: str | None, task: str) -> list[Defaults]:
    """What this method and kind of task change in the defaults. Later layers win."""
    try:
        entry, for_task = find_method(name), task_schema(task).method_defaults.get(name, {})
    except ValueError:  # which the key's own check reports
        return []
    if not env:
        return [entry.defaults, for_task]
    layers = [GYM_DEFAULTS, entry.defaults, entry.gym_defaults]
    if not env.startswith("dm_control/"):
        return layers
    noise = {"learner": {"exploration": "pink"}} if "pink" in entry.explorations else {}
    return [noise, *layers, DM_CONTROL_DEFAULTS]
