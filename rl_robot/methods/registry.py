"""The learning methods. Listing them imports none."""

from rl_robot.core.plugins import load_plugin, plugin_names
from rl_robot.core.trees import dotted, merged
from rl_robot.methods.actor_critic import settings as off_policy
from rl_robot.methods.entry import Defaults, MethodEntry, Values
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
# What makes the task what it is. A reward only guides learning, and `gym.one_hot` only encodes.
TASK_KEYS = {"task", "rig", "control", "sensing", "episode", "env"}
TASK_KEYS |= {"gym.arguments", "gym.hidden", "gym.action_repeat", "gym.reward_delay"}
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


def default_layers(name: str, env: str | None, task: str, given: Values) -> list[Defaults]:
    """What this method and kind of task change in the defaults. Later layers win."""
    try:
        entry, for_task = find_method(name), task_schema(task).method_defaults.get(name, {})
    except ValueError:  # which the key's own check reports
        return []
    own = [entry.defaults, entry.gym_defaults if env else for_task]
    _check_task_is_kept(f"the MethodEntry of {name}", own if env else own[:1], given)
    if not env:
        _check_task_is_kept(f"the method_defaults of {task} for {name}", own[1:], given)
        return own
    if not env.startswith("dm_control/"):
        return [GYM_DEFAULTS, *own]
    noise = {"learner": {"exploration": "pink"}} if "pink" in entry.explorations else {}
    return [noise, GYM_DEFAULTS, *own, DM_CONTROL_DEFAULTS]


def _check_task_is_kept(source: str, layers: list[Defaults], given: Values) -> None:
    """A default does no harm if its key is `given`, as every key is in a stored run."""
    for key in dotted(merged(*layers)):
        is_of_task = any(_is_within(key, each) for each in TASK_KEYS)
        if is_of_task and not any(_is_within(each, key) for each in dotted(given)):
            raise ValueError(
                f"{key}: no method's defaults may change the task. Take this key out of {source}, "
                f"or choose its value yourself with --set {key}=VALUE"
            )


def _is_within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")
