"""A GIF of one episode."""

import io
from pathlib import Path

from PIL import Image

from rl_robot.core.files import write_atomically
from rl_robot.policies.interface import Policy
from rl_robot.robots.rig import Rig
from rl_robot.tasks.environment import BallInCup

FRAME_TIME = 0.06  # s


def film_policy(policy: Policy, rig: Rig, path: Path) -> None:
    """Film the episode of seed 0 in real time, catch or miss."""
    stride = max(round(FRAME_TIME / rig.period), 1)
    frames, act = [], policy.start()
    with BallInCup(rig, render_mode="rgb_array") as environment:
        observation, _ = environment.reset(seed=0)
        for step in range(rig.task.episode_steps):
            if step % stride == 0:
                frames.append(Image.fromarray(environment.render()))
            observation, _, terminated, _, _ = environment.step(act(observation))
            if terminated:
                break
    # One palette for all frames lets the file store only what changes.
    palette = frames[0].quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    content, duration = io.BytesIO(), round(1000 * stride * rig.period)
    first.save(content, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    write_atomically(path, content.getvalue())
