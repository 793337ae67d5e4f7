"""From a recording to demonstrations."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.motion import procedure_of
from rl_robot.recordings.excess import audit
from rl_robot.recordings.recording import Recording, Sightings
from rl_robot.recordings.reenactment import (
    FAITHFUL,
    WARM_UP_TIME,
    Reenactment,
    longest_time,
    reenact,
)
from rl_robot.recordings.refereeing import judge_steps
from rl_robot.recordings.reference import Reference, find_reference
from rl_robot.recordings.stretches import Stretch, find_stretches
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.replay.demonstrations import Demonstration
from rl_robot.tasks.rig import Rig

FIRST_SIGHT = 0.25  # s into a demonstration by which the ball must have been seen
LONGEST_GAP = 0.1  # s between joint states that needs no remark
FAR_FROM_HOME = 0.01  # m
NOT_IN_SIGHT = "the ball is not in sight at the start. Begin with it {}."
NO_BALL = "Without the ball, it serves only `power` and seeding the optimiser."


def convert(recording: Recording, rig: Rig) -> tuple[list[Demonstration], list[str]]:
    """The demonstrations in a recording, and a line on each part that is none."""
    words = rig.task.words
    if recording.attempts == ():
        reason = f"no {words.attempt}; a rehearsal, calibration or refused attempt."
        return [], [f"{recording.source}: {reason}"]
    stretches = find_stretches(recording, rig)
    if not stretches:
        return [], [f"{recording.source}: the {words.tool} never moves."]
    demonstrations, skipped = [], []
    for stretch in stretches:
        source = recording.source + (f" at {stretch.onset:.1f} s" if len(stretches) > 1 else "")
        reference = find_reference(recording, stretch, rig)
        sightings = _sightings_of(recording.sightings, reference)
        early = sightings.stamps < reference.times[0] + FIRST_SIGHT
        if not (problem := _start_problem(sightings, early, reference, rig)):
            run = reenact(reference, sightings, rig)
            if len(early) and not run.is_accepted[early].any():  # the sensor saw another marker
                problem = NOT_IN_SIGHT.format(words.start)
        if problem:
            skipped.append(f"{source}: {problem}")
        else:
            parts = stretch, reference, sightings, run
            demonstrations.append(_derive(source, recording, *parts, rig))
    return demonstrations, skipped


def _sightings_of(sightings: Sightings, reference: Reference) -> Sightings:
    span = reference.times[0] - WARM_UP_TIME, reference.times[-1]
    rows = slice(*sightings.arrivals.searchsorted(span))
    return Sightings(*(column[rows] for column in sightings))


def _start_problem(sightings: Sightings, early: Array, reference: Reference, rig: Rig) -> str:
    if not early.any():
        return NOT_IN_SIGHT.format(rig.task.words.start) if len(early) else ""
    tools = tool_poses(rig, reference.measured.positions(sightings.stamps[early]))[0]
    return procedure_of(rig).recording_problem(sightings.positions[early] - tools, rig)


def _derive(
    source: str,
    recording: Recording,
    stretch: Stretch,
    reference: Reference,
    sightings: Sightings,
    run: Reenactment,
    rig: Rig,
) -> Demonstration:
    has_ball, steps, words = bool(len(sightings.stamps)), len(run.observations) - 1, rig.task.words
    if not (run.is_over or run.is_success):
        steps = min(steps, max(math.ceil((stretch.end - reference.times[0]) / rig.period), 1))
    times, observations = reference.times[: steps + 1], run.observations[: steps + 1].copy()
    if not has_ball:
        for name in {"ball_offset", "ball_velocity", *rig.task.features} - {"time"}:
            observations[:, rig.entries[name]] = 0
    seen = sightings.stamps[run.is_accepted], sightings.positions[run.is_accepted]
    violations, excesses = audit(reference, steps, rig)
    notes = [*recording.notes, *_remarks(reference, run, steps, rig), *excesses]
    if not has_ball:
        notes.append(NO_BALL)
    elif run.is_success and violations:
        notes.append(f"{words.goal}, but with a limit broken that is no {words.success}.")
    elif run.is_promising[steps] and not run.is_success:
        notes.append(f"It ends before {words.unfinished}.")
    return Demonstration(
        reference.measured.positions(times).astype(np.float32),
        observations,
        observations[1:, rig.entries["joint_acceleration"]].clip(-1, 1),  # as the limiter let pass
        judge_steps(*seen, reference.measured, times, rig)[0].astype(np.float32),
        source,
        has_ball,
        is_terminated=run.is_over,
        is_success=run.is_success and not violations,
        limit_violations=violations,
        notes=tuple(notes),
    )


def _remarks(reference: Reference, run: Reenactment, steps: int, rig: Rig) -> list[str]:
    notes, tool = [], rig.task.words.tool
    shift = np.linalg.norm(tool_poses(rig, reference.waypoints[:1, 0])[0] - rig.home_pose.tool)
    if shift > FAR_FROM_HOME:
        notes.append(f"The {tool}'s path was shifted by {shift:.2f} m to start at home.")
    if run.stray > FAITHFUL:
        notes.append(
            f"Its actions lead the {tool} up to {1000 * run.stray:.0f} mm off the recorded path."
        )
    if reference.longest_gap > LONGEST_GAP:
        notes.append(f"Joint states are up to {reference.longest_gap:.2f} s apart.")
    if steps * rig.period > longest_time(rig):
        notes.append("It lasts longer than episode.duration.")
    return notes
