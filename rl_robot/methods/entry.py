"""What is known of a method without importing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rl_robot.methods.settings import TECHNIQUES, LearnerSettings

Values = dict[str, Any]
Defaults = Mapping[str, Mapping[str, Any]]  # by section, where they are not the usual ones


@dataclass(frozen=True)
class MethodEntry:
    summary: str
    location: str  # module:class, a subclass of `Method`
    demos: Literal["needed", "optional", "refused"] = "refused"
    needs_rig: bool = False  # whether it works only on an arm task
    techniques: frozenset[str] = frozenset()  # of `TECHNIQUES`
    explorations: frozenset[str] = frozenset({"gaussian"})
    defaults: Defaults = field(default_factory=dict)
    gym_defaults: Defaults = field(default_factory=dict)  # on top of those, with `env`

    def check(
        self, name: str, env: str | None, demos: str | None, learner: LearnerSettings
    ) -> None:
        """Refuse, by name, a combination that makes no sense."""
        if env and self.needs_rig:
            raise ValueError(f"{name} does not go with env: it needs an arm task")
        if demos is None and self.demos == "needed":
            raise ValueError(
                f"{name} learns from demonstrations. Make some with `rl-robot demos`, "
                "and name their folder in --demos"
            )
        if demos is not None and (env or self.demos == "refused"):
            raise ValueError(f"demos do not go with {env or name}; leave them out")
        if not learner.replay_capacity and self.demos == "optional":
            raise ValueError(f"learner.replay_capacity: {name} needs some")
        for key in TECHNIQUES:
            is_on = getattr(learner, key) != LearnerSettings.model_fields[key].default
            if is_on and key not in self.techniques:
                raise ValueError(f"learner.{key} does not go with {name}; leave it out")
        if learner.exploration not in self.explorations:
            raise ValueError(
                f"learner.exploration: {learner.exploration} does not go with {name}; "
                f"choose from {', '.join(sorted(self.explorations))}"
            )
