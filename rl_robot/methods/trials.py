"""A generation of a search, as work for actors."""

from dataclasses import dataclass, replace

from rl_robot.core.packing import Message


class OutOfStep(Exception):  # noqa: N818
    """An actor has missed a generation. Send it the same trials with their snapshot."""


@dataclass(frozen=True)
class Trials:
    """Each actor keeps its own copy of the search, so no weights travel: only outcomes do."""

    seeds: list[int]  # one for each episode
    news: Message  # what takes a copy from the last generation to this one
    snapshot: Message | None  # the whole search at this generation; sent only after `OutOfStep`
    first: int = 0  # the number of the first of these episodes in the generation
    step_limit: int | None = None  # for each episode

    def part(self, start: int, stop: int) -> "Trials":
        return replace(self, seeds=self.seeds[start:stop], first=self.first + start)
