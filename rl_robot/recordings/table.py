"""A table, as people export them, as a recording."""

import itertools
from pathlib import Path

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError, blamed_on
from rl_robot.deploy.ball_monitor import MAX_AGE
from rl_robot.deploy.joint_monitor import driver_joint_names
from rl_robot.recordings import headings
from rl_robot.recordings.columns import read_columns
from rl_robot.recordings.recording import Joints, Recording, Sightings
from rl_robot.recordings.signals import merge_joints, place_sightings
from rl_robot.recordings.sources import rig_of
from rl_robot.recordings.table_options import TableOptions
from rl_robot.recordings.tool_motion import tool_poses

SAMPLE_PERIODS = 0.0002, 0.11  # s; less than a factor of 1000, so that at most one unit fits
RANGE_SLACK = 0.01  # rad beyond a joint's ends that still looks like the right unit
ABSURD_EXCESS = 3.0  # rad beyond them that cannot be
USUAL_REACH = 1.3  # times the ball's distance from the tool at the start
UNIT_SAMPLES = 200


def read_table(path: Path, settings: Settings, options: TableOptions) -> Recording:
    with blamed_on(path):
        reader = _Reader(path, settings, options)
        joints = reader.joints()
    if options.ball_table:
        with blamed_on(options.ball_table):
            reader = _Reader(options.ball_table, settings, options)
    with blamed_on(options.ball_table or path):
        sightings = reader.sightings(joints)
    epoch = joints.stamps[0]
    hint = "If it holds the ball, name its columns with --ball, or its file with --ball-table."
    return Recording(
        path.name,
        joints._replace(stamps=joints.stamps - epoch),
        Sightings(sightings.stamps - epoch, sightings.arrivals - epoch, sightings.positions),
        notes=() if len(sightings.stamps) else (hint,),
    )


class _Reader:
    def __init__(self, path: Path, settings: Settings, options: TableOptions) -> None:
        self._table = read_columns(path)
        self._settings, self._options, self._rig = settings, options, rig_of(settings)

    def joints(self) -> Joints:
        table, rig, options = self._table, self._rig, self._options
        names, topic = driver_joint_names(self._settings, rig), self._settings.driver.joint_states
        columns = headings.joint_columns(table.names, names, topic, options.joints)
        times = self._times(columns[0])
        series = ((each, (self._stamps(each, times), table.numbers(each))) for each in columns)
        stamps, values = merge_joints(series, len(columns))
        low, high = values.min(axis=0), values.max(axis=0)

        def excess(sizes: Array | float) -> float:
            return float(np.max([rig.limits.lower - low * sizes, high * sizes - rig.limits.upper]))

        def fits(size: float) -> bool:
            return excess(size) < RANGE_SLACK

        sizes = [headings.unit_size(each, "angle", options.angle_unit, fits) for each in columns]
        if excess(np.array(sizes)) > ABSURD_EXCESS:
            raise InputError("the joints are far beyond their ranges. Check --angle-unit.")
        return Joints(stamps, values * sizes)

    def sightings(self, joints: Joints) -> Sightings:
        table, sensor = self._table, self._settings.ball_sensor
        columns = headings.ball_columns(table.names, sensor.topic, self._options.ball)
        if not columns:
            if self._options.ball_table:
                raise InputError("name the ball's columns with --ball X,Y,Z.")
            return place_sightings((), sensor, "")
        times = self._times(columns[0])
        rows = np.column_stack([self._stamps(columns[0], times), *map(table.numbers, columns)])
        is_whole = np.isfinite(rows).all(axis=1)
        stamps, points, times = rows[is_whole, 0], rows[is_whole, 1:], times[is_whole]
        # A table with one time for each sighting does not say how late it came.
        usual_delay = np.mean(self._settings.sensing.delay)
        arrivals = np.where(times > stamps, times, stamps + usual_delay)
        frame = table.text(self._header_of(columns[0]) + "frame_id")
        base = self._rig.chain.base

        def place(sizes: Array | float, stride: int = 1) -> Sightings:
            scaled = (points * sizes / sensor.scale)[::stride].tolist()
            frames = itertools.repeat(frame or sensor.frame or base)
            raw = zip(frames, stamps[::stride], scaled, arrivals[::stride], strict=False)
            return place_sightings(raw, sensor, base)

        def is_near_tool(size: float) -> bool:
            some = place(size, 1 + len(points) // UNIT_SAMPLES)
            nearest = joints.stamps[:-1].searchsorted(some.stamps)
            offsets = some.positions - tool_poses(self._rig, joints.positions[nearest])[0]
            return _mostly(np.linalg.norm(offsets, axis=1) < USUAL_REACH * self._rig.extent)

        given = self._options.length_unit
        if not given and all(map(headings.ROS_FIELD.fullmatch, columns)):
            return place(sensor.scale)  # as the sensor sent them
        sizes = [headings.unit_size(each, "length", given, is_near_tool) for each in columns]
        return place(np.array(sizes))

    def _times(self, column: str) -> Array:
        """Seconds for each row. The rate of `column` tells whether their unit is plausible."""
        options, has_value = self._options, np.isfinite(self._table.numbers(column))
        heading = headings.time_column(self._table.names, options.time)
        if heading is None:
            if options.rate is None:
                raise InputError(
                    "it has no time column. Give the rows a second with --rate HZ, "
                    "or name the column with --time."
                )
            return self._table.row_numbers() / options.rate
        times = self._table.numbers(heading)
        steps = np.diff(np.unique(times[has_value & np.isfinite(times)]))
        step = np.median(steps) if len(steps) else np.nan

        def is_plausible(size: float) -> bool:
            is_counter = step == 1  # or milliseconds at 1 kHz
            return bool(SAMPLE_PERIODS[0] <= step * size <= SAMPLE_PERIODS[1] and not is_counter)

        return times * headings.unit_size(heading, "time", options.time_unit, is_plausible)

    def _stamps(self, column: str, times: Array) -> Array:
        """The stamps of the column's messages where the table has them, or else `times`."""
        table, stamp = self._table, self._header_of(column) + "stamp"
        if stamp in table.names:
            stamps = table.numbers(stamp)
        elif {f"{stamp}/sec", f"{stamp}/nanosec"} <= set(table.names):
            stamps = table.numbers(f"{stamp}/sec") + 1e-9 * table.numbers(f"{stamp}/nanosec")
        else:
            return times
        # Times may count from the recording's start, or stamps be zero. Then they do not compare.
        is_near = np.abs(stamps - times)[np.isfinite(stamps)] < MAX_AGE
        return stamps if _mostly(is_near) else times

    def _header_of(self, column: str) -> str:
        """How the headings of the header of a column's message begin."""
        topics = (name.partition("header/")[0] for name in self._table.names if "header/" in name)
        return max(filter(column.startswith, topics), key=len, default="") + "header/"


def _mostly(is_true: Array) -> bool:
    return bool(2 * is_true.sum() > len(is_true))
