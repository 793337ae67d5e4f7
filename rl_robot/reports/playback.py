"""Show a policy in a window, or in a video file."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from rl_robot import api
from rl_robot.core.errors import InputError
from rl_robot.core.experience import Outcome
from rl_robot.core.files import write_atomically
from rl_robot.policies.interface import Policy
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.film import Movie, drawing, film, step_time, watch_episodes
from rl_robot.tasks.problem import Problem


def play(
    policy: Policy, problem: Problem, episodes: int, seed: int, video: Path | None
) -> api.Result:
    if video is None:
        return Score.of(_show(policy, problem, episodes, seed)).figures(problem)
    is_gif = video.suffix.lower() == ".gif"
    if not (is_gif or shutil.which("ffmpeg")):
        raise InputError(f"--video {video}: this format needs ffmpeg. Install it, or name a .gif.")
    movie = film(policy, problem, episodes, seed)
    write_atomically(video, movie.gif() if is_gif else _mp4(movie))
    return Score.of(movie.outcomes).figures(problem) | {"video": str(video)}


def _show(policy: Policy, problem: Problem, episodes: int, seed: int) -> list[Outcome]:
    # Without a display, PyBullet would end the process.
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise InputError("There is no display to open a window on. Give --video FILE.gif instead.")
    due = 0.0

    def keep_time(_: object) -> None:
        nonlocal due
        time.sleep(max(due - time.monotonic(), 0))
        due = max(due, time.monotonic() - period) + period

    with drawing(), closing(problem.make_environment("human")) as environment:
        period = step_time(environment, problem)
        return watch_episodes(policy, environment, episodes, seed, keep_time)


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
