"""From a recording to demonstrations."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.recordings.excess import audit
from rl_robot.recordings.misses import find_misses
from rl_robot.recordings.recording import Recording, Sightings
from rl_robot.recordings.reenactment import FAITHFUL, WARM_UP_TIME, Reenactment, reenact
from rl_robot.recordings.reference import Reference, find_reference
from rl_robot.recordings.stretches import Stretch, find_stretches
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.replay.demonstrations import Demonstration
from rl_robot.tasks import observation as index
from rl_robot.tasks.ball_in_cup.hanging import is_string_length, judge_hanging
from rl_robot.tasks.rig import Rig

FIRST_SIGHT = 0.25  # s into a demonstration by which the ball must have been seen
LONGEST_GAP = 0.1  # s between joint states that needs no remark
FAR_FROM_HOME = 0.01  # m
NOT_IN_SIGHT = "the ball is not in sight at the start. Begin with it hanging from the cup."
NO_BALL = "Without the ball, it serves only `power` and seeding the optimiser."


def convert(recording: Recording, rig: Rig) -> tuple[list[Demonstration], list[str]]:
    """The demonstrations in a recording, and a line on each part that is none."""
    if recording.swings == ():
        return [], [f"{recording.source}: no swing; a rehearsal, calibration or refused attempt."]
    stretches = find_stretches(recording, rig)
    if not stretches:
        return [], [f"{recording.source}: the cup never moves."]
    demonstrations, skipped = [], []
    for stretch in stretches:
        source = recording.source + (f" at {stretch.onset:.1f} s" if len(stretches) > 1 else "")
        reference = find_reference(recording, stretch, rig)
        sightings = _sightings_of(recording.sightings, reference)
        if problem := _judge_start(sightings, reference, rig):
            skipped.append(f"{source}: {problem}")
            continue
        run = reenact(reference, sightings, rig)
        if len(sightings.stamps) and not run.is_accepted[_is_early(sightings, reference)].any():
            skipped.append(f"{source}: {NOT_IN_SIGHT}")  # the sensor reported another marker
        else:
            demonstrations.append(
                _derive(source, recording, stretch, reference, sightings, run, rig)
            )
    return demonstrations, skipped


def _sightings_of(sightings: Sightings, reference: Reference) -> Sightings:
    span = reference.times[0] - WARM_UP_TIME, reference.times[-1]
    rows = slice(*sightings.arrivals.searchsorted(span))
    return Sightings(*(column[rows] for column in sightings))


def _is_early(sightings: Sightings, reference: Reference) -> Array:
    return np.asarray(sightings.stamps < reference.times[0] + FIRST_SIGHT)


def _judge_start(sightings: Sightings, reference: Reference, rig: Rig) -> str:
    """Why this is no swing, if so. It might be the tipping of the cup, or have wrong units."""
    if not len(sightings.stamps):
        return ""
    early = _is_early(sightings, reference)
    if not early.any():
        return NOT_IN_SIGHT
    cups = tool_poses(rig, reference.measured.positions(sightings.stamps[early]))[0]
    hanging = judge_hanging(sightings.positions[early] - cups, rig.settings)
    if not is_string_length(hanging.length, rig.settings):
        return (
            f"the ball starts {hanging.length:.3g} m from the cup, not "
            f"{rig.settings.rig.string_length:g} m. "
            "Check rig.string_length, ball_sensor and the units."
        )
    return hanging.error if hanging.is_above else ""


def _derive(
    source: str,
    recording: Recording,
    stretch: Stretch,
    reference: Reference,
    sightings: Sightings,
    run: Reenactment,
    rig: Rig,
) -> Demonstration:
    has_ball, steps = bool(len(sightings.stamps)), len(run.actions)
    if not run.is_held:
        steps = min(steps, max(math.ceil((stretch.end - reference.times[0]) / rig.period), 1))
    times, observations = reference.times[: steps + 1], run.observations[: steps + 1].copy()
    if not has_ball:
        observations[:, index.BALL_OFFSET : index.STRING_LENGTH] = observations[:, index.AIM :] = 0
    seen = sightings.stamps[run.is_accepted], sightings.positions[run.is_accepted]
    violations, excesses = audit(reference, steps, rig)
    notes = [*recording.notes, *_remarks(reference, run, steps, rig), *excesses]
    if not has_ball:
        notes.append(NO_BALL)
    elif run.is_held and violations:
        notes.append("The ball stayed in the cup, but with a limit broken that is no catch.")
    elif observations[-1, index.IN_CUP] and not run.is_held:
        notes.append("It ends before the ball has stayed in the cup for episode.hold_time.")
    return Demonstration(
        reference.measured.positions(times).astype(np.float32),
        observations,
        run.actions[:steps],
        find_misses(*seen, reference.measured, times, rig).astype(np.float32),
        source,
        has_ball,
        is_terminated=run.is_held,
        is_success=run.is_held and not violations,
        limit_violations=violations,
        notes=tuple(notes),
    )


def _remarks(reference: Reference, run: Reenactment, steps: int, rig: Rig) -> list[str]:
    notes = []
    shift = np.linalg.norm(tool_poses(rig, reference.waypoints[:1, 0])[0] - rig.home_pose.tool)
    if shift > FAR_FROM_HOME:
        notes.append(f"The cup's path was shifted by {shift:.2f} m to start at home.")
    if run.stray > FAITHFUL:
        notes.append(
            f"Its actions lead the cup up to {1000 * run.stray:.0f} mm off the recorded path."
        )
    if reference.longest_gap > LONGEST_GAP:
        notes.append(f"Joint states are up to {reference.longest_gap:.2f} s apart.")
    if steps * rig.period > rig.settings.episode.duration + rig.settings.episode.hold_time:
        notes.append("It lasts longer than episode.duration.")
    return notes
