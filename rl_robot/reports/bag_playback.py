"""Show a bag's attempt as it was measured. Nothing is simulated."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.deploy.attempt_log import parse_name
from rl_robot.deploy.reasons import HIDDEN_SIGHTINGS, Course, vanishings
from rl_robot.recordings.bag import read_bag
from rl_robot.recordings.course import BEFORE, course_of, interpolate, joints_at, shown_times
from rl_robot.recordings.recording import Recording
from rl_robot.recordings.sources import rig_of
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.reports import playback
from rl_robot.reports.log_entry import bag_time, read_entry
from rl_robot.reports.tables import Result
from rl_robot.runtime.film import FRAME_TIME, LONGEST_MOVIE, Movie
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.camera import LINE_COLOUR, photograph
from rl_robot.simulation.scenery import Scenery
from rl_robot.tasks.rig import Rig


def play_bag(
    bags: Sequence[Path], files: Sequence[Path], assignments: Sequence[str], video: Path | None
) -> Result:
    """Of several bags, it shows the newest attempt."""
    bag = max(bags, key=lambda each: (parse_name(each)[0] == "attempt", bag_time(each)))
    recording, settings = read_bag(bag, files, assignments)
    rig, entry = rig_of(settings), read_entry(bag)
    result = entry.summary()
    if video:
        playback.write_video(video, lambda: _film(recording, rig))
        return result | {"video": str(video)}
    with playback.window(), closing(BulletRig(rig, rig.period, gui=True)) as world:
        scenery, pace = Scenery(world), playback.Pace()
        for _ in poses(world, recording, rig.period):
            scenery.draw_lines()
            pace.wait(rig.period)
    return result


def poses(world: BulletRig, recording: Recording, period: float) -> Iterator[str]:
    """Puts arm and ball in place for each frame, and yields its caption."""
    rig = world.rig
    course = course_of(recording, rig, 2 * BEFORE)
    times = shown_times(recording, course, period, LONGEST_MOVIE)
    if not len(times):
        raise InputError(f"{recording.source}: it holds no motion.")
    joints = joints_at(recording, times)
    balls, is_seen = _ball_path(course, times, *tool_poses(rig, joints), rig)
    for row, time in enumerate(times):
        world.ball.position = balls[row]
        world.reset(joints[row])
        yield f"{time - course.start:.2f} s" + ("" if is_seen[row] else ", ball not in sight")


def _film(recording: Recording, rig: Rig) -> Movie:
    frames = []
    with closing(BulletRig(rig, rig.period)) as world:
        for caption in poses(world, recording, FRAME_TIME):
            frames.append(Image.fromarray(photograph(world)))
            ImageDraw.Draw(frames[-1]).text((6, 4), caption, LINE_COLOUR)
    return Movie(frames, FRAME_TIME, [])


def _ball_path(
    course: Course, times: Array, tools: Array, normals: Array, rig: Rig
) -> tuple[Array, Array]:
    """Out of sight, the ball lies in the tool if it vanished there, or else stays where it was."""
    if not len(stamps := course.stamps):
        start = rig.record.start.position - rig.home_pose.tool
        return tools + start, np.zeros(len(times), bool)
    last = (stamps.searchsorted(times, side="right") - 1).clip(0)
    longest = 2 * HIDDEN_SIGHTINGS / rig.settings.sensing.rate
    is_seen = np.diff(stamps, append=np.inf)[last] < longest
    balls = np.where(is_seen[:, None], interpolate(times, stamps, course.balls), course.balls[last])
    is_inside = vanishings(course, rig)[last] & ~is_seen
    balls[is_inside] = (tools + rig.settings.rig.ball_radius * normals)[is_inside]
    return balls, is_seen
