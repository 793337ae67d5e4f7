"""A rosbag2 bag, in MCAP or SQLite, as a recording."""

import json
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import Any

import apsw
import numpy as np
from rosbags.rosbag2 import Reader, ReaderError
from rosbags.serde import SerdeError

from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.deploy.attempt_log import decode
from rl_robot.deploy.ball_monitor import MAX_AGE
from rl_robot.deploy.joint_monitor import driver_joint_names
from rl_robot.deploy.motion import procedure_of
from rl_robot.deploy.timeline import NANOSECONDS
from rl_robot.recordings import topics
from rl_robot.recordings.recording import Recording, Sightings, Span
from rl_robot.recordings.signals import TooLittleError, merge_joints, place_sightings
from rl_robot.recordings.sources import bag_storage, rig_of
from rl_robot.tasks.registry import DEFAULT_TASK

MAX_MESSAGES = 25_000_000  # on the topics that are read
DAMAGE: tuple[type[Exception], ...]
DAMAGE = ReaderError, apsw.Error, struct.error, OSError, ValueError, LookupError, AssertionError
DAMAGE += SerdeError, TypeError, OverflowError, MemoryError  # from a length that is garbled


class CutShortError(InputError):
    """The bag of a node that was killed holds too little to be read."""


def read_bag(
    path: Path,
    files: Sequence[Path] = (),
    assignments: Sequence[str] = (),
    settings: Settings | None = None,
) -> tuple[Recording, Settings]:
    """`files` and `assignments` change the settings that the bag holds, or else the defaults.

    `settings` takes the place of all three.
    """
    with open_bag(path) as bag:
        recorded = recorded_settings(bag)
        settings = settings or load_settings(files, assignments, recorded)
        if recorded and (task := recorded.get("task", DEFAULT_TASK)) != settings.task:
            raise InputError(f"it was recorded for {task}, not {settings.task}.")
        return _Contents(bag, settings, is_ours=bool(recorded)).read(path.name), settings


@contextmanager
def open_bag(path: Path) -> Iterator[Reader]:
    """Whatever goes wrong in reading it becomes an `InputError` that names it."""
    try:
        with Reader(bag_storage(path)) as bag:
            yield bag
        return
    except TooLittleError as error:
        problem = str(error)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except DAMAGE as error:
        problem = (
            f"not a readable bag ({error}). If it was cut short, try `ros2 bag reindex` "
            "or `mcap recover`."
        )
    if bag_storage(path) == path:
        raise InputError(f"{path}: {problem}")
    raise CutShortError(f"{path}: {problem} Its node was killed as it wrote.")


def recorded_settings(bag: Reader) -> dict[str, Any]:
    for connection in bag.connections:
        if connection.msgtype == topics.STRING and connection.topic.endswith("/settings"):
            for _, _, data in bag.messages([connection]):
                text = decode(data, topics.STRING).data
                if '"ball_sensor"' in text:  # other nodes may have a topic of this name
                    return dict(json.loads(text))
    return {}


class _Contents:
    """`is_ours` says that one of our nodes wrote the bag, so that it holds no stray topics."""

    def __init__(self, bag: Reader, settings: Settings, *, is_ours: bool) -> None:
        self._bag, self._settings, self._is_ours = bag, settings, is_ours
        self._rig, self._notes = rig_of(settings), list[str]()
        self._names = driver_joint_names(settings, self._rig)
        self._joints, self._commands = topics.JointStates(), topics.Trajectories(self._names)
        self._ball = topics.BallPoints(topics.SIGHTING[settings.ball_sensor.message])
        self._diagnostics = topics.Diagnostics(procedure_of(self._rig).running_state)

    def read(self, source: str) -> Recording:
        self._collect()
        self._check_names()
        arrivals, stamps, _ = self._joints.samples(self._names[0])
        is_stamped = stamps[0] != stamps[-1]
        epoch = int((stamps if is_stamped else arrivals)[0])
        clocks_agree = not is_stamped or abs(np.median(arrivals - stamps)) < MAX_AGE * NANOSECONDS
        if not is_stamped:
            self._notes.append("The joint states have no stamps, so their arrival times are used.")

        def seconds(times: Array) -> Array:
            return np.asarray((times - epoch) / NANOSECONDS)

        def arrival_seconds(times: Array) -> Array:
            """The bag's clock is another than the stamps' in a simulation, for example."""
            return seconds(times if clocks_agree else np.interp(times, arrivals, stamps))

        samples = ((name, self._joints.samples(name)) for name in self._names)
        joints = merge_joints(
            ((name, (seconds(own if is_stamped else got), q)) for name, (got, own, q) in samples),
            len(self._names),
        )
        got, own = self._ball.times()
        seen_at = np.where(own == 0, arrival_seconds(got), seconds(own))

        def placed(is_wanted: bytes | bytearray) -> Sightings:
            # Memory views yield plain floats, which are quicker than NumPy's.
            ball, arrived = self._ball, arrival_seconds(got)
            raw = zip(ball.frames, seen_at.data, ball.points(), arrived.data, strict=True)
            sensor, base = self._settings.ball_sensor, self._rig.chain.base
            return place_sightings(compress(raw, is_wanted), sensor, base)

        sightings, is_taken = placed(b"\1" * len(got)), self._ball.is_taken
        taken = None if all(is_taken) else placed(is_taken)
        command = self._commands.command(epoch) if clocks_agree else None
        attempts, notes = self._attempts(arrival_seconds), tuple(self._notes)
        return Recording(source, joints, sightings, command, attempts, notes, taken, epoch)

    def _collect(self) -> None:
        driver, sensor = self._settings.driver, self._settings.ball_sensor
        joint_topic = self._find("driver.joint_states", driver.joint_states, topics.JOINT_STATE)
        if not joint_topic:
            held = ", ".join(sorted({each.topic for each in self._bag.connections})[:10])
            raise TooLittleError(
                f"driver.joint_states: it holds no joint states on {driver.joint_states}, only "
                f"{held or 'no topics'}. Record the arm's {topics.JOINT_STATE} topic, or name it."
            )
        ball_type = topics.SIGHTING[sensor.message]
        ball_topic = self._find("ball_sensor.topic", sensor.topic, ball_type)
        command_topic = self._find("driver.trajectory", driver.trajectory, topics.TRAJECTORY)
        others = self._topics(*topics.SIGHTING.values())
        if others and not ball_topic:
            self._notes.append(
                f"If {others[0]} is the ball, set ball_sensor.topic and ball_sensor.message."
            )
        collectors = {
            (joint_topic, topics.JOINT_STATE): self._joints.add,
            (ball_topic, ball_type): self._ball.add,
            (f"{ball_topic}/rejected", ball_type): self._ball.reject,
            (command_topic, topics.TRAJECTORY): self._commands.add,
        }
        for topic in self._topics(topics.DIAGNOSTICS):
            collectors[topic, topics.DIAGNOSTICS] = self._diagnostics.add
        wanted = [
            each for each in self._bag.connections if (each.topic, each.msgtype) in collectors
        ]
        if sum(each.msgcount for each in wanted) > MAX_MESSAGES:
            raise InputError(f"over the limit of {MAX_MESSAGES:,} messages. Split it.")
        by_id = {each.id: collectors[each.topic, each.msgtype] for each in wanted}
        for connection, arrival, data in self._bag.messages(wanted):
            by_id[connection.id](arrival, data)

    def _topics(self, *type_names: str) -> list[str]:
        used = (each for each in self._bag.connections if each.msgcount)
        names = {each.topic for each in used if each.msgtype in type_names}
        return sorted(name for name in names if not name.endswith("/rejected"))

    def _find(self, key: str, name: str, type_name: str) -> str | None:
        """The topic of this name, under any namespace. Ours may have been remapped."""
        held, name = self._topics(type_name), "/" + name.lstrip("/")
        matches = [name] if name in held else [topic for topic in held if topic.endswith(name)]
        if not matches and self._is_ours:
            matches = held
        if len(matches) > 1:
            raise InputError(f"{key}: set it to one of {', '.join(matches)}.")
        return matches[0] if matches else None

    def _check_names(self) -> None:
        held = self._joints.names
        if missing := [name for name in self._names if name not in held]:
            raise InputError(
                f"driver.joint_names: it holds no positions of {missing[0]}, only of "
                f"{', '.join(held[:20]) or 'none'}. Set rig.arm, and driver.joint_names from base "
                "to flange."
            )

    def _attempts(self, seconds: Callable[[Array], Array]) -> tuple[Span, ...] | None:
        if not self._diagnostics.states:
            return None
        attempts = self._diagnostics.attempts
        spans = seconds(np.array([(each.start, each.end) for each in attempts])).tolist()
        return tuple(
            attempt._replace(start=start, end=end)
            for attempt, (start, end) in zip(attempts, spans, strict=True)
        )
