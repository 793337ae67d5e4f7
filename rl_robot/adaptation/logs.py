"""A folder of logged attempts, as swings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rl_robot.adaptation.identification import MAX_SWINGS
from rl_robot.adaptation.swings import LoggedSwing, logged_swings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.recordings.bag import read_bag
from rl_robot.recordings.sources import find_recordings, is_bag, rig_of

ATTEMPTS_FOLDER = "attempts"  # in the folder of a run on the robot
REASONS_SHOWN = 5


@dataclass
class Logs:
    settings: Settings
    swings: list[LoggedSwing] = field(default_factory=list)  # the oldest first
    skipped: list[str] = field(default_factory=list)


def read_logs(path: Path, files: Sequence[Path], assignments: Sequence[str]) -> Logs:
    """The newest swings, all by the newest one's settings, so that one fit corrects them all."""
    path = path / ATTEMPTS_FOLDER if (path / ATTEMPTS_FOLDER).is_dir() else path
    bags = sorted(filter(is_bag, find_recordings(path)), key=lambda bag: bag.name.partition("-")[2])
    swings, skipped, common = list[LoggedSwing](), list[str](), None
    for bag in reversed(bags):
        try:
            recording, settings = read_bag(bag, files, assignments, common)
        except InputError as error:
            skipped.append(str(error))
            continue
        if found := logged_swings(recording, rig_of(settings)):
            swings, common = found + swings, settings
        else:
            skipped.append(f"{bag}: it holds no swing with the ball in sight.")
        if len(swings) >= MAX_SWINGS:
            break
    if common is None:
        reasons = "\n".join(skipped[:REASONS_SHOWN])
        raise InputError(f"{path}: it holds no swing. Give the log_dir of policy_node.\n{reasons}")
    return Logs(common, swings, skipped)
