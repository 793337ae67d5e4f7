"""The attempts in a folder of logs."""

from collections.abc import Sequence
from pathlib import Path

from rl_robot.adaptation.attempts import LoggedAttempt, logged_attempts
from rl_robot.adaptation.identification import MAX_ATTEMPTS
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.recordings.bag import read_bag
from rl_robot.recordings.sources import find_recordings, is_bag, rig_of

ATTEMPTS_FOLDER = "attempts"  # in the folder of a run on the robot
REASONS_SHOWN = 5


def read_logs(
    path: Path, files: Sequence[Path], assignments: Sequence[str]
) -> tuple[list[LoggedAttempt], Settings, list[str]]:
    """The newest attempts, in order, their settings, and a line on each skipped bag.

    All are read by the newest one's settings, so that one fit corrects them all.
    """
    path = path / ATTEMPTS_FOLDER if (path / ATTEMPTS_FOLDER).is_dir() else path
    bags = sorted(filter(is_bag, find_recordings(path)), key=lambda bag: bag.name.partition("-")[2])
    attempts, skipped, common = list[LoggedAttempt](), list[str](), None
    word = ""  # for an attempt, once a bag has told the task
    for bag in reversed(bags):
        try:
            recording, settings = read_bag(bag, files, assignments, common)
        except InputError as error:
            skipped.append(str(error))
            continue
        word = (rig := rig_of(settings)).task.words.attempt
        if found := logged_attempts(recording, rig):
            attempts, common = found + attempts, settings
        else:
            skipped.append(f"{bag}: it holds no {word} with the ball in sight.")
        if len(attempts) >= MAX_ATTEMPTS:
            break
    if common is None:
        reasons = "\n".join(skipped[:REASONS_SHOWN])
        if skipped and not word:  # the options may be at fault, and not the folder
            raise InputError(reasons)
        advice = f"Give the log_dir of policy_node.\n{reasons}"
        raise InputError(f"{path}: it holds no {word or 'attempt'}. {advice}")
    return attempts, common, skipped
