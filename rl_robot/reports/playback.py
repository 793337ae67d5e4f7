"""Show a policy in a window, or in a video file."""

import ctypes
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rl_robot.core.errors import InputError
from rl_robot.core.files import write_atomically
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Outcome
from rl_robot.reports.tables import Result
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.film import Movie, drawing, film, has_display, step_time, watch_episodes
from rl_robot.simulation.environment import ArmEnv
from rl_robot.simulation.scenery import Scenery


def play(policy: Policy, problem: Problem, episodes: int, seed: int, video: Path | None) -> Result:
    if video is None:
        return Score.of(_show(policy, problem, episodes, seed)).figures(problem)
    movie = write_video(video, lambda: film(policy, problem, episodes, seed))
    return Score.of(movie.outcomes).figures(problem) | {"video": str(video)}


def write_video(video: Path, shoot: Callable[[], Movie]) -> Movie:
    is_gif = video.suffix.lower() == ".gif"
    if not (is_gif or shutil.which("ffmpeg")):
        raise InputError(f"--video {video}: this format needs ffmpeg. Install it, or name a .gif.")
    movie = shoot()
    write_atomically(video, movie.gif() if is_gif else _mp4(movie))
    return movie


class Pace:
    """Holds a loop to real time."""

    _due = 0.0

    def wait(self, period: float) -> None:
        time.sleep(max(self._due - time.monotonic(), 0))
        self._due = max(self._due, time.monotonic() - period) + period


@contextmanager
def window() -> Iterator[None]:
    """Open the window within this."""
    if not has_display():  # PyBullet would end the process
        raise InputError("There is no display to open a window on. Give --video FILE.gif instead.")
    with _chatter_aside(), drawing():
        yield


def _show(policy: Policy, problem: Problem, episodes: int, seed: int) -> list[Outcome]:
    pace = Pace()

    def keep_time(_: object) -> None:
        if scenery:
            scenery.draw_lines()
        pace.wait(period)

    with window(), closing(problem.make_environment("human")) as environment:
        period = step_time(environment, problem)
        scenery = Scenery(environment.world) if isinstance(environment, ArmEnv) else None
        return watch_episodes(policy, environment, episodes, seed, keep_time)


@contextmanager
def _chatter_aside() -> Iterator[None]:
    """The window prints from C, which would spoil `--json`. Send that to standard error."""
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(output, 1)
        os.close(output)


def _mp4(movie: Movie) -> bytes:
    width, height = movie.frames[0].size
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {1 / movie.frame_time} -i -"
    playable = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p"  # which needs even sides
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")
        command = ["ffmpeg", *f"-v error {source} {playable}".split(), str(path)]
        pixels = b"".join(frame.tobytes() for frame in movie.frames)
        encoder = subprocess.run(command, input=pixels, capture_output=True)
        if encoder.returncode:
            raise OSError(f"ffmpeg failed: {encoder.stderr.decode(errors='replace').strip()}")
        return path.read_bytes()
