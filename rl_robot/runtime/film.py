"""Watch a policy's episodes step by step, and film them."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np
from PIL import Image

from rl_robot.core.errors import InputError
from rl_robot.core.seeds import unseen_seeds
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Environment, Problem
from rl_robot.replay.experience import Outcome
from rl_robot.runtime.actor import Actor, Look

FRAME_TIME = 0.06  # s
LONGEST_MOVIE = 120.0  # s; its frames are held in memory
LONGEST_SIDE = 400  # pixels
DEFAULT_RATE = 30  # steps a second, of a task that states none
MUJOCO_RENDERER = "MUJOCO_GL"  # an environment variable


class Movie(NamedTuple):
    frames: list[Image.Image]
    frame_time: float  # s
    outcomes: list[Outcome]

    def gif(self) -> bytes:
        # One palette for all frames lets the file store only what changes.
        palette = self.frames[0].quantize(128, Image.Quantize.MAXCOVERAGE)
        first, *rest = (
            frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames
        )
        content, duration = io.BytesIO(), round(1000 * self.frame_time)
        first.save(content, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        return content.getvalue()


def film(
    policy: Policy, problem: Problem, episodes: int, seed: int, longest: float = LONGEST_MOVIE
) -> Movie:
    """Episodes in real time, without a screen. The picture ends after `longest` seconds."""
    frames: list[Image.Image] = []
    steps = 0

    def shoot(_: object) -> None:
        nonlocal steps
        if steps % stride == 0 and steps * period <= longest:
            frames.append(Image.fromarray(np.asarray(environment.render())).convert("RGB"))
            frames[-1].thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        steps += 1

    with (
        drawing(),
        _off_screen(problem),
        closing(problem.make_environment("rgb_array")) as environment,
    ):
        if "rgb_array" not in environment.metadata.get("render_modes", ()):
            raise InputError("env: this task has no pictures.")
        period = step_time(environment, problem)
        stride = max(round(FRAME_TIME / period), 1)
        outcomes = watch_episodes(policy, environment, episodes, seed, shoot)
    return Movie(frames, stride * period, outcomes)


def watch_episodes(
    policy: Policy, environment: Environment, episodes: int, seed: int, look: Look
) -> list[Outcome]:
    """Run the episodes that `evaluate` runs with this seed."""
    actor = Actor(environment, look)
    return [actor.play(policy.start(), each).outcome for each in unseen_seeds(seed, episodes)]


def step_time(environment: Environment, problem: Problem) -> float:
    """The seconds that one action lasts."""
    return problem.action_repeat / float(environment.metadata.get("render_fps") or DEFAULT_RATE)


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


@contextmanager
def drawing() -> Iterator[None]:
    """Each task's renderer has errors of its own, for a missing library or a closed window."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The task could not be drawn: {error}") from error


@contextmanager
def _off_screen(problem: Problem) -> Iterator[None]:
    """Without a display, MuJoCo's usual renderer may end the process."""
    if has_display() or MUJOCO_RENDERER in os.environ:
        yield
        return
    if getattr(problem, "name", "").startswith("dm_control/"):  # which chose as it was imported
        raise InputError(f"There is no display. Set {MUJOCO_RENDERER}=egl to draw without one.")
    os.environ[MUJOCO_RENDERER] = "egl"
    try:
        yield
    finally:
        del os.environ[MUJOCO_RENDERER]
