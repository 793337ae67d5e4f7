"""Reading tables, as people export them."""

import numpy as np
import pytest
from demo_recordings import NAMES, sway
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.recordings.table import read_table
from rl_robot.recordings.table_options import UNITS, TableOptions
from rl_robot.recordings.tool_motion import tool_poses

SETTINGS = load_settings()
START = 1_700_000_000  # s
BALL = ["ball_x", "ball_y", "ball_z"]


@pytest.fixture(scope="module")
def truth(rig):
    """Rows of time, joints and ball, in SI units."""
    stamps, positions = sway(rig, seconds=0.6, rest=0, rate=100)
    return np.column_stack([stamps, positions, tool_poses(rig, positions)[0] - [0, 0, 0.4]])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def write_and_read(rows, *, delimiter=",", prefix="", end="\n", mark=".", **options):
        path = tmp_path_factory.mktemp("table") / "table.csv"
        cells = [[c if isinstance(c, str) else str(c).replace(".", mark) for c in r] for r in rows]
        path.write_bytes((prefix + end.join(map(delimiter.join, cells))).encode())
        return read_table(path, SETTINGS, TableOptions(**options))

    return write_and_read


def assert_same(recording, truth, *, has_ball=True):
    assert np.column_stack(recording.joints) == pytest.approx(truth[:, :8], abs=1e-6)
    seen = np.column_stack([recording.sightings.stamps, recording.sightings.positions])
    assert seen == pytest.approx(truth[: None if has_ball else 0, [0, 8, 9, 10]], abs=1e-6)


@settings(max_examples=40)
@given(
    order=st.permutations(range(11)),
    units=st.tuples(*(st.sampled_from(list(units)) for units in UNITS.values())),
    form=st.sampled_from(["{} ({})", "{} [{}]", "{}_{}", "{}"]),
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ",")]),
    prefix=st.sampled_from(["", "\ufeff", "Span of Monday\n\n"]),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_spreadsheets(read, truth, order, units, form, marks, prefix, end):
    sizes = np.repeat(
        [UNITS[kind][unit] for kind, unit in zip(UNITS, units, strict=True)], [1, 7, 3]
    )
    header = list(map(form.format, ["Time", *NAMES, *BALL], np.repeat(units, [1, 7, 3])))
    rows = [[row[place] for place in order] for row in [header, *(truth / sizes).tolist()]]
    assert_same(read(rows, delimiter=marks[0], mark=marks[1], prefix=prefix, end=end), truth)


def test_plotjuggler_with_sparse_rows_and_stamps(read, truth):
    joints = [
        f"/sim/joint_states/{name}/{part}" for name in NAMES for part in ("position", "effort")
    ]
    ball = [
        f"/sim/ball/position/{part}" for part in ("header/stamp", "point/x", "point/y", "point/z")
    ]
    rows = [["__time", *joints, *ball]]
    for time, *values in truth.tolist():
        rows.append([START + time, *np.repeat(values[:7], 2) * ([1, 9] * 7), *[""] * 4])
        rows.append([START + time + 0.005, *[""] * 14, START + time, *values[7:]])
    recording = read(rows)
    assert_same(recording, truth)
    assert recording.sightings.arrivals == pytest.approx(truth[:, 0] + 0.005, abs=1e-6)


@pytest.mark.parametrize("form", ["[{}]", ".{}"])
def test_numbered_positions_need_their_names(read, truth, form):
    positions, names = (
        [f"/joint_states/{part}{form.format(n)}" for n in range(7)] for part in ("position", "name")
    )
    rows = [[row[0], *row[7:0:-1]] for row in truth.tolist()]
    named = [["__time", *positions, *names], *(row + NAMES[::-1] for row in rows)]
    assert_same(read(named), truth, has_ball=False)
    with pytest.raises(InputError, match="--joints"):
        read([["__time", *positions], *rows])
    chosen = [f"position{form.format(n)}" for n in reversed(range(7))]
    assert_same(read([["__time", *positions], *rows], joints=chosen), truth, has_ball=False)


@pytest.mark.parametrize("info", [[], [5, 6, 7, "None"]])
def test_ros2_topic_echo(read, truth, tmp_path, info):
    stamps = [[*info, START, round(time * 1e9)] for time in truth[:, 0]]
    pairs = list(zip(stamps, truth.tolist(), strict=True))
    rows = [[*stamp, "", *NAMES[::-1], *row[7:0:-1], *[0.5] * 14] for stamp, row in pairs]
    rows.insert(5, ["A message was lost!!!"])
    ball = tmp_path / "ball.csv"
    lines = (",".join(map(str, [*stamp, "panda_link0", *row[8:]])) for stamp, row in pairs)
    ball.write_text("\n".join(lines))
    assert_same(read(rows, ball_table=ball), truth)
    ball.write_text(ball.read_text().replace("panda_link0", "camera"))
    with pytest.raises(InputError, match=r"ball\.csv.*ball_sensor\.frame"):
        read(rows, ball_table=ball)


def test_a_table_without_header_or_times_takes_options(read, truth):
    options = {"joints": list("2345678"), "ball": ["9", "10", "11"]}
    with pytest.raises(InputError, match="--rate"):
        read(truth.tolist(), **options)
    assert_same(read(truth.tolist(), rate=100, **options), truth)
    assert_same(read(truth.tolist(), time="1", **options), truth)


@pytest.mark.parametrize(
    ("heading", "cell", "options", "message"),
    [
        ((0, "time (min)"), None, {}, "--time-unit"),
        ((1, "panda_joint1 (grad)"), None, {}, "--angle-unit"),
        ((1, "panda_joint1 (deg)"), None, {"angle_unit": "rad"}, "in deg, not rad"),
        ((1, "shoulder"), None, {}, "panda_joint1.*--joints"),
        ((1, "panda_joint2"), None, {}, "two columns"),
        ((8, "ball_x (in)"), None, {}, "--length-unit"),
        ((8, "other"), None, {}, "--ball"),
        ((8, "t"), None, {}, "--time"),
        (None, (3, "oops"), {}, "line 21, column panda_joint3.*'oops'"),
        (None, (3, "1,5"), {}, "line 21.*more cells"),
        (None, (3, '"1,500"'), {}, "decimal mark"),
        (None, (0, "-5"), {}, "jump back"),
        (None, (3, "90"), {"angle_unit": "rad"}, "--angle-unit"),
    ],
)
def test_unclear_tables_say_what_to_supply(read, truth, heading, cell, options, message):
    rows = [["time", *NAMES, *BALL], *truth.tolist()]
    for row, change in ((0, heading), (20, cell)):
        if change:
            rows[row][change[0]] = change[1]
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        read(rows, **options)


def test_times_that_may_be_row_numbers_need_a_unit(read, truth):
    rows = [["time", *NAMES], *([number, *row[1:8]] for number, row in enumerate(truth.tolist()))]
    with pytest.raises(InputError, match="--time-unit"):
        read(rows)
    assert read(rows, time_unit="ms").joints.stamps[1] == pytest.approx(0.001)


def test_a_joint_that_ends_early_is_not_made_up(read, truth):
    rows = [["time", *NAMES], *truth[:40, :8].tolist(), *truth[40:, :7].tolist()]
    assert_same(read(rows), truth[:40], has_ball=False)


def test_units_may_have_a_row_of_their_own(read, truth):
    rows = [["time", *NAMES, *BALL], ["[ms]", *["-"] * 7, *["mm"] * 3]]
    rows += (truth * np.repeat([1000, 1, 1000], [1, 7, 3])).tolist()
    assert_same(read(rows), truth)
    with pytest.raises(InputError, match="in mm, not m"):
        read(rows, length_unit="m")
