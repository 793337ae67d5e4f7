"""How often the node's reason for a miss is what MuJoCo's ball really did.

The cup is as lively as a table-tennis ball makes it, and a random gust meets the flying ball.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from mujoco_rig import MujocoRig
from stepped_bench import SteppedBench
from witness import Witness


def compare(policy: Path, seed: int, gust: float) -> tuple[str, str]:
    """What happened, and what the node said."""
    rig = MujocoRig(seed, restitution=0.85, floor_restitution=0.85)
    bench = SteppedBench(policy, rig)
    witness = Witness(bench)
    witness.push_in_flight(np.random.default_rng(seed).normal(0, gust, 3))
    result = bench.attempt()
    said = ", ".join(each.cause for each in bench.station.reasons) or result or "fault"
    if rig.catches or rig.bounce_outs:
        return "catch" if rig.catches else "bounced out", said
    return "hit the rim" if witness.has_touched_rim() else "wide", said


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path)
    parser.add_argument("--attempts", type=int, default=40)
    parser.add_argument("--gust", type=float, default=0.2, help="m/s along each axis")
    options = parser.parse_args()
    pairs = Counter(compare(options.policy, seed, options.gust) for seed in range(options.attempts))
    for (happened, said), count in sorted(pairs.items()):
        print(f"{count:3d}  happened: {happened:12} said: {said}")
