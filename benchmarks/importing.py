"""Time and memory of `demos import` on long bags, beside a bare rosbags loop over the same bag.

Each bag repeats one scripted episode, with joints at 1 kHz and the ball at 120 Hz. It needs the
test tools, whose message builders it uses. Each finished part is saved, and not repeated.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "test"))
RESULTS = HERE / "results" / "importing.json"
CYCLE = 6  # s from one episode's start to the next
JOINT_RATE, JOINT_NOISE = 1000, 2e-5  # Hz, rad

READ_ONLY = """
import pathlib, sys
from rl_robot.recordings.bag import read_bag

read_bag(pathlib.Path(sys.argv[1]))
"""
PEER = """
import sys
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

types = get_typestore(Stores.ROS2_JAZZY)
with Reader(sys.argv[1]) as bag:
    for connection, _, data in bag.messages():
        types.deserialize_cdr(data, connection.msgtype)
"""


def one_cycle() -> list[tuple[int, str, str, int, bytes]]:
    """Arrival, topic, type, stamp and bytes of a swing, a slow return and a rest."""
    from conftest import make_rig
    from demo_recordings import (
        NAMES,
        REST,
        TYPES,
        entries_of,
        joint_state,
        nanoseconds,
        run_episode,
    )

    rig, random = make_rig("episode.duration=3"), np.random.default_rng(0)

    def pump(step: int, _: object) -> np.ndarray:
        return 0.5 * np.cos(2 * np.pi * step / 50) * (step < 150) * np.ones(3)

    recording = run_episode(rig, pump, seed=0).recording
    entries = [entry for entry in entries_of(recording) if entry[0] == "/ball/position"]
    stamps, positions = recording.joints
    stamps, positions = np.append(stamps, stamps[-1] + 1), np.vstack([positions, rig.home])
    times = np.arange(CYCLE * JOINT_RATE) / JOINT_RATE - REST
    dense = np.transpose([np.interp(times, stamps, joint) for joint in positions.T])
    for time, row in zip(times, random.normal(dense, JOINT_NOISE), strict=True):
        state = joint_state(time, NAMES, row)
        state.velocity = state.effort = np.zeros(len(NAMES))
        entries.append(("/joint_states", time + 0.001, state))
    return sorted(
        (
            nanoseconds(arrival),
            topic,
            each.__msgtype__,
            each.header.stamp.sec,
            bytes(TYPES.serialize_cdr(each, each.__msgtype__)),
        )
        for topic, arrival, each in entries
    )


def write_bag(path: Path, minutes: int) -> None:
    from demo_recordings import TYPES
    from rosbags.rosbag2 import StoragePlugin, Writer

    cycle = one_cycle()
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        kinds = {topic: kind for _, topic, kind, _, _ in cycle}
        connections = {key: bag.add_connection(key, kinds[key], typestore=TYPES) for key in kinds}
        for start in range(0, 60 * minutes, CYCLE):
            for arrival, topic, _, second, data in cycle:
                # A shift of microseconds keeps the episodes from being skipped as equal.
                nanosecond = struct.unpack_from("<I", data, 8)[0] // 10**4 * 10**4 + start
                stamped = data[:4] + struct.pack("<iI", second + start, nanosecond) + data[12:]
                bag.write(connections[topic], arrival + start * 10**9, stamped)


def measure(*arguments: object) -> tuple[dict[str, float], str]:
    """CPU seconds and peak memory of a Python process, and what it printed."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    seconds = usage.ru_utime + usage.ru_stime
    return {"cpu_seconds": round(seconds, 1), "peak_mib": usage.ru_maxrss // 1024}, output


def run(minutes: int, folder: Path) -> dict[str, object]:
    bag = folder / "bag"
    measure(__file__, "--write", bag, "--minutes", minutes)  # apart, as children inherit a peak
    ours, output = measure("-m", "rl_robot", "demos", "import", bag, "--out", folder, "--json")
    return {
        "bag_mib": sum(file.stat().st_size for file in bag.iterdir()) >> 20,
        "demonstrations": len(json.loads(output)["imported"]),
        "import": ours,
        "reading_alone": measure("-c", READ_ONLY, bag)[0],
        "rosbags_loop": measure("-c", PEER, bag)[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+", default=[6, 60])
    parser.add_argument("--write", type=Path, metavar="BAG", help="only write a bag")
    arguments = parser.parse_args()
    if arguments.write:
        write_bag(arguments.write, arguments.minutes[0])
        return
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for minutes in arguments.minutes:
        if str(minutes) not in results:
            with tempfile.TemporaryDirectory() as folder:
                results[str(minutes)] = run(minutes, Path(folder))
            RESULTS.parent.mkdir(exist_ok=True)
            RESULTS.write_text(json.dumps(results, indent=2) + "\n")
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
