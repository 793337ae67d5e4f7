"""The demonstrations that the settings name, as methods take them."""

from pathlib import Path

from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.replay.demonstrations import Demonstration, load_demonstrations
from rl_robot.replay.experience import Episode
from rl_robot.tasks.rig import Rig


def load_demos(settings: Settings, rig: Rig) -> list[Demonstration]:
    """With or without the ball. Successes come first, then the nearest misses."""
    if settings.demos is None:
        return []
    loaded = load_demonstrations(Path(settings.demos), rig)
    return sorted(loaded, key=lambda each: (not each.is_success, each.misses.min()))


def demo_episodes(settings: Settings, rig: Rig) -> list[Episode]:
    """Those that have the ball, with rewards."""
    demos = load_demos(settings, rig)
    episodes = [each.episode(rig) for each in demos if each.has_ball]
    if demos and not episodes:
        raise InputError(
            f"{settings.demos}: {settings.method} needs the ball, and these recordings lack it. "
            "Record with a ball sensor, or use power, guided or gps."
        )
    return episodes
