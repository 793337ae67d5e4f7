"""The topics of the training nodes. A message is a header and arrays, packed into a byte array."""

from pathlib import Path

MAX_ACTORS = 256
PIECE_SIZE = 8 << 20  # bytes of a checkpoint in one message

# Relative to the run's namespace.
SETUP = "setup"  # trainer to all: the settings; and at the end, that the run is over
JOBS = "jobs"  # trainer to the arm's actor. Each simulated actor has its own topic below this.
EPISODES = "episodes"  # actors to replay
RECEIPTS = "replay/receipts"  # replay to trainer: the header of each message on EPISODES
REQUESTS = "replay/requests"  # trainer to replay
REPLIES = "replay/replies"  # replay to trainer


def folder_id(folder: Path) -> list[int]:
    """By which two nodes can tell that they mean the same folder, without sending its path."""
    status = folder.stat()
    return [status.st_dev, status.st_ino]
