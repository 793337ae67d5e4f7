"""rl-robot demos, as users type it."""

import json
import subprocess
import sys

import pytest
from conftest import sample
from demo_recordings import entries_of, message, status, sway, without_ball, write_bag
from PIL import Image

from rl_robot.cli.main import make_parser
from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError


@pytest.fixture
def demos(capsys):
    """Runs a command in this process, and gives what it printed."""

    def run(*words):
        arguments = make_parser().parse_args(["demos", *map(str, words)])
        assert arguments.command(arguments) == 0
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in words else output

    return run


@pytest.fixture
def bags(tmp_path, rig):
    folder = tmp_path / "bags"
    folder.mkdir()
    for name, size in (("[red]a", 0.2), ("b", 0.3), (".undecided", 0.25)):
        write_bag(folder / name, entries_of(without_ball(sway(rig, size=size))))
    write_bag(folder / "rehearsal", [*entries_of(without_ball(sway(rig))), status(0, "rehearsing")])
    return folder


def test_import_then_list_and_plot(demos, bags, tmp_path):
    out = tmp_path / "out"
    first = demos("import", bags, "--out", out, "--json")
    assert [each["source"] for each in first["imported"]] == ["[red]a", "b"]
    assert "rehearsal: no swing" in first["skipped"][0]
    (bags / "b").rename(bags / "renamed")
    assert demos("import", bags, "--out", out).count("already") == 2
    assert demos("list", out, "--json") == first["imported"]
    table = demos("list", out, "--plot", tmp_path / "plot.png")
    assert "[red]a" in table
    assert "serves only `power`" in table
    with Image.open(tmp_path / "plot.png") as image:
        assert len(image.getcolors(10**6)) > 10
    with pytest.raises(InputError, match="--plot"):
        demos("list", out, "--plot", tmp_path / "plot.txt")


def test_a_bad_recording_leaves_nothing_written(demos, bags, rig, tmp_path):
    out = tmp_path / "out"
    settings = message("std_msgs/String", load_settings((), ["control.rate=25"]).model_dump_json())
    entries = [("/recorder/settings", 0, settings), *entries_of(without_ball(sway(rig)))]
    write_bag(bags / "slower", entries)
    with pytest.raises(InputError, match="its own folder"):
        demos("import", bags, "--out", out)
    (bags / "table.csv").write_bytes(b"\xff\xfe\x00")
    with pytest.raises(InputError, match=r"table\.csv"):
        demos("import", bags, "--out", out, "--set", "control.rate=50")
    assert not list(out.glob("*"))


def test_the_hand_guided_sample_asks_for_each_option(demos, tmp_path):
    words = ["import", sample("lbr_hand_guided.csv"), "--out", tmp_path, "--set", "rig.arm=iiwa14"]
    joints = ",".join(f"lbr_joint_{number}" for number in range(7))
    for option, value in (("--joints", joints), ("--rate", 20), ("--angle-unit", "rad")):
        with pytest.raises(InputError, match=option):
            demos(*words)
        words += [option, value]
    imported = demos(*words, "--json")["imported"]
    assert imported
    assert not any(each["ball"] for each in imported)


def test_generate_adds_scripted_demonstrations(demos, tmp_path):
    result = demos("generate", "--out", tmp_path, "--episodes", 2, "--json")
    assert (result["episodes"], result["catches"]) == (2, 2)
    assert all(each["catch"] and each["return"] > 3 for each in demos("list", tmp_path, "--json"))


def test_a_refusal_has_status_2_and_needs_neither_ros_nor_torch(tmp_path):
    program = (
        "import sys; sys.modules.update(rclpy=None, torch=None, sensor_msgs=None); "
        "from rl_robot.cli.main import main; sys.exit(main())"
    )
    words = ["demos", "import", sample("talker_mcap"), "--out", tmp_path / "out", "--json"]
    process = subprocess.run(
        [sys.executable, "-c", program, *words], capture_output=True, text=True, timeout=120
    )
    assert (process.returncode, process.stdout) == (2, "")
    assert "no joint states" in process.stderr
    assert "Traceback" not in process.stderr
    assert not (tmp_path / "out").exists()
