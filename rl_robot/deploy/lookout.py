"""What comes before any motion: find the ball, and keep room for the string that it hangs on."""

import math
from collections.abc import Generator

from rl_robot.deploy.fault import Fault
from rl_robot.deploy.hanging import Hanging, watch_time
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, hold
from rl_robot.deploy.station import Station

GLANCE = 0.2  # s of sightings that may do


def look_for_ball(station: Station, motion: Motion) -> Generator[None, None, Hanging | None]:
    """Holds the arm still for up to one swing of the ball. None if that is not in sight."""
    task, cup = station.rig.settings, motion.measured.tool
    since = motion.now - (GLANCE if motion.has_rested else 0)
    while True:
        watched = motion.now - since
        if watched >= watch_time(task):
            return station.find_ball(since, cup)
        if watched >= GLANCE - station.rig.period / 2:
            hanging = station.find_ball(max(motion.now - GLANCE - station.ball.delay, since), cup)
            if hanging and hanging.is_taut and not hanging.error:
                return hanging
        if motion.now - station.ball.heard_at > station.settings.guards.ball_timeout:
            return None
        station.state = "waiting"
        yield from hold(motion, station.rig.period)


def make_room(station: Station, motion: Motion, length: float) -> None:
    """From now on the limiter allows for a string of this length. Raises if it cannot."""
    motion.allow_for_string(length)
    string = station.rig.settings.rig.string_length
    is_longer = motion.rig.record.space.ball_reach > station.rig.record.space.ball_reach
    if not is_longer or (room := motion.free_room()) > 0:
        return
    what = "was measured at" if length == station.string_length else "is not measured, and may be"
    raise Fault(
        f"The string {what} {length:.3f} m, not {string:.3f} m, so the ball could "
        f"come {math.ceil(-1000 * room)} mm too near the table or a keep-out box. Check the string "
        "and ball_sensor, and start again with the ball hanging in the sensor's view."
    )


def prepare_to_move(station: Station, motion: Motion) -> Move:
    """For a routine that can do without the ball, but takes it along."""
    hanging = yield from look_for_ball(station, motion)
    if hanging and hanging.is_above:
        raise Fault(hanging.error)
    station.note_length(hanging)
    make_room(station, motion, station.string_length)
