"""Checkpoints of format 1 (rl_robot 0.2.0), as the state that format 2 holds.

Format 1 is a graph of objects, each with its class's name and all its attributes. Here those names
are only data: nothing is imported by them. They describe old files, so no rename may touch them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_robot.core.packing import Message
from rl_robot.core.state import State

ACTOR_CRITIC = "actor actor_optimiser"
SAC = f"{ACTOR_CRITIC} log_temperature temperature_moments"
LEARNER = "updates mean scale memory"
VALUE_LEARNER = f"{LEARNER} critics target_critics critic_optimiser"
# By class, the entries that are kept. Each is `name=attribute`, or an attribute `name` or `_name`.
ENTRIES = {
    "Mlp NoisyMlp Memory": "parameters=flat",
    "Adam": "steps first_moment=_mean second_moment=_square",
    "Optimiser": "moments=_adams",
    "Moments": "mean count variance",
    "Disagreement": "models optimiser",
    "Discriminator": "network optimiser",
    "Explorer": "observations parameter_std=_spread",
    "SkillModel": "encoder decoder",
    "Dqn": VALUE_LEARNER,
    "Td3 AnchoredTd3": f"{VALUE_LEARNER} {ACTOR_CRITIC} target_actor",
    "Sac": f"{VALUE_LEARNER} {SAC}",
    "GuidedSac": f"{VALUE_LEARNER} {SAC} prior posterior discriminator",
    "Iql": f"{VALUE_LEARNER} {ACTOR_CRITIC} value value_optimiser",
    "ValueFlow": f"{VALUE_LEARNER} inverse model flow_optimiser model_optimiser "
    "flow_scale=_reach flow=acting",
    "StochasticLearner": f"{LEARNER} actor critic critic_optimiser=_optimiser "
    "observation_moments=_observations return_moments=_returns",
    "Refinement": "random learner demos=shown explorer reward_scale steps curiosity",
    "ReplayBuffer": "capacity added observation_size random top_priority rows priorities newest",
    "Episode": "observations actions rewards is_terminated is_success limit_violations drawn",
    "Plan": "states actions gains cost",
    "Counts": "tries least_reward most_reward keys weights reward_sums",
    "QTable": "q_values=scores updates",
    "Search": "generation starts normaliser strategy",
    "EvolutionStrategy": "generation centre moments=_adam",
    "CmaEs": "generation history",
    "GeneticAlgorithm RandomSearch": "generation chains ends retries retried_fitness",
    "CatchGoal ReturnGoal": "record",
    "Score": "episodes mean_return success_rate=catch_rate limit_violations return_error",
}
# A method's entries are those that it declares today. These were attributes of another name.
METHOD_ATTRIBUTES = {
    "demos": ("shown", "_data"),
    "advantage_moments": ("_advantages",),
    "rollouts": ("_waiting",),
    "observation_moments": ("_seen",),
    "noise_std": ("_spread",),
    "best_tries": ("_best",),
    "skills": ("_model",),
    "replay": ("_skills",),
}
TRAINER = (
    "steps episodes evaluation_steps has_learned goal is_prepared least_round next_evaluation=_due "
    "last_evaluation=_evaluated_at episode_length=_usual_length exploration_seeds evaluation_seeds"
)
ROLLOUT = (
    "observations next_observations actions drawn log_probabilities rewards discounts continues"
)
POLICIES = {
    "MlpPolicy": "mlp",
    "DiscretePolicy": "discrete",
    "RecurrentPolicy": "recurrent",
    "PrimitivePolicy": "primitive",
    "SkillPolicy": "skills",
    "TablePolicy": "table",
}
NO_SCORE = dict.fromkeys(
    ("episodes", "mean_return", "success_rate", "limit_violations", "return_error"), 0
)


def upgrade_policy(arrays: Mapping[str, Any]) -> State:
    """A primitive of 0.2.0, also in a policy file, scales with entry 15 of 21 that it observes."""
    if "string_length" not in arrays:
        return dict(arrays)
    return {**arrays, "length": arrays["string_length"], "reads_length": np.arange(21) == 15}


def read_replay(stored: Message) -> State:
    return dict(_Converter({}).convert(_read_graph(stored)))


def read_trainer(
    stored: Message, policy_kinds: Mapping[str, Any], method_entries: Mapping[str, str]
) -> State:
    """`method_entries` is today's declaration, so that another package's method resumes too."""
    number, attributes, progress = _read_graph(stored)
    converter, method = _Converter(policy_kinds), _completed(attributes["method"])
    trainer = converter.pick(attributes, TRAINER)
    trainer["method"] = {
        name: converter.convert(method[found])
        for name, attribute in method_entries.items()
        if (found := _find(method, attribute, *_spellings(name), *METHOD_ATTRIBUTES.get(name, ())))
    }
    policy, score = converter.convert(attributes["best"]) or (None, NO_SCORE)
    best = {"policy": policy, "score": score}
    return {"number": number, "trainer": trainer, "best": best, "progress": progress}


class _Object(dict[str, Any]):
    """An object's attributes, and its class's bare name."""

    kind = ""


def _read_graph(stored: Message) -> Any:
    arrays, objects = stored.arrays, dict[int, Any]()

    def read(node: Any) -> Any:
        match node:
            case ["outside" | "settings", *_]:  # which the new process makes for itself
                return None
            case ["same", number]:
                return objects[number]
            case ["dict", *pairs]:
                return {read(key): read(item) for key, item in pairs}
            case ["array" | "tensor", name, shape, *_]:
                return arrays[name].reshape(shape)
            case ["scalar", name, _]:
                return arrays[name].item()
            case ["record", str(kind), *items] if kind.endswith(":Rollout"):
                return dict(zip(ROLLOUT.split(), map(read, items), strict=True))
            case ["record", _, *items] | ["tuple", *items]:
                return tuple(map(read, items))
            case ["random", number, bits, seeds]:
                objects[number] = {"bits": bits, "spawned": read(seeds)["n_children_spawned"]}
                return objects[number]
            case ["object", number, str(kind), attributes]:
                made = objects[number] = _Object()
                made.kind = kind.partition(":")[2]
                made.update(read(attributes))
                return made
            case ["list" | "set", *items]:
                return list(map(read, items))
        return node

    return read(stored.header["state"])


class _Converter:
    def __init__(self, policy_kinds: Mapping[str, Any]) -> None:
        self._policy_kinds = policy_kinds
        self._entries = {kind: ENTRIES[kinds] for kinds in ENTRIES for kind in kinds.split()}

    def convert(self, value: Any) -> Any:
        if isinstance(value, _Object):
            if value.kind in POLICIES:
                return self._policy_kinds[POLICIES[value.kind]].from_arrays(_policy_arrays(value))
            if value.kind not in self._entries:
                raise ValueError(f"it holds a {value.kind[:80]}, which format 2 has no place for")
            return self.pick(_completed(value), self._entries[value.kind])
        if isinstance(value, dict):
            return {name: self.convert(each) for name, each in value.items()}
        return type(value)(map(self.convert, value)) if isinstance(value, list | tuple) else value

    def pick(self, old: State, entries: str) -> State:
        """One that is missing is left out, for the loader to name."""
        names = (each.partition("=") for each in entries.split())
        found = {name: _find(old, attribute, *_spellings(name)) for name, _, attribute in names}
        return {name: self.convert(old[each]) for name, each in found.items() if each}


def _spellings(name: str) -> tuple[str, str]:
    return name, f"_{name}"


def _find(old: State, *names: str) -> str | None:
    return next((name for name in names if name in old), None)


def _completed(old: _Object) -> State:
    """With the entries that were no plain attribute."""
    match old.kind:
        case "Sac" | "GuidedSac":
            adam = old["log_temperature"]
            return old | {"log_temperature": adam["values"], "temperature_moments": adam}
        case "ReplayBuffer":
            tree, count = old["_priorities"], len(old["_rows"])
            priorities = tree and tree["_levels"][0].ravel()[:count]
            return {"_observation_size": 0} | old | {"_priorities": priorities}
        case "CmaEs":
            history = old["arrays"]["history"]
            return {"generation": len(history), "history": history}
        case "GeneticAlgorithm" | "RandomSearch":
            parents = old["_parents"]
            return old | {
                "chains": np.concatenate([each["chain"] for each in parents]),
                "ends": np.cumsum([len(each["chain"]) for each in parents]),
                "retries": np.array([each["retries"] for each in parents]),
                "retried_fitness": np.array([each["retried_fitness"] for each in parents]),
            }
        case "Guided":
            return {"_refinement": None} | old
        case "GuidedPolicySearch":
            samples = [
                {"source": _source(each), "episodes": episodes}
                for each, episodes in old["_samples"]
            ]
            return old | {"plan": old["_teacher"]["plan"], "_samples": samples}
    return old


def _source(old: _Object) -> Any:
    """Of GPS's samples. A guide kept its law about the state zero, for a whole episode."""
    if old.kind == "NoisyPolicy":
        return old["policy"]
    steps = len(old["factors"])
    offsets, gains = (old["table"][name][:steps, 0] for name in ("_offsets", "_gains"))
    return np.zeros((steps + 1, gains.shape[2])), offsets, gains, old["factors"]


def _policy_arrays(old: _Object) -> State:
    """As a policy file holds them: a part's beside the whole's, but for the two of a skill."""
    arrays: State = {}
    for name, value in old.items():
        if isinstance(value, _Object):
            prefix = f"{name}." if old.kind == "SkillPolicy" else ""
            arrays |= {prefix + key: each for key, each in _policy_arrays(value).items()}
        else:
            arrays[name] = np.atleast_1d(value)
    return upgrade_policy(arrays)
