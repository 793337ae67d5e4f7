"""Measure the learning of paddle juggling. Each finished run is saved, and not repeated.

Its row is called `reference`. Ball-in-cup runs in turns with it, and each peer has one core.
"""

from functools import partial

from ball_in_cup import Runs, on_one_core, peer, print_tables, run_parts, train

TASK = "paddle-juggle"
SEEDS = range(5)


def juggling_runs() -> Runs:
    train(0, f"task={TASK}", "training.steps=0")  # fills the cache of compiled kernels
    for seed in SEEDS:
        yield "reference", seed, partial(train, seed, f"task={TASK}")
        yield "ball-in-cup", seed, partial(train, seed)


def peer_runs(name: str) -> Runs:
    yield name, 0, partial(peer, name, 0, f"--task={TASK}", "--cpu-time")


PARTS = {
    "two-cores": juggling_runs,
    "one-core": lambda: on_one_core(juggling_runs()),
    "sbx-sac": lambda: on_one_core(peer_runs("sbx-sac")),
    "sb3-ppo": lambda: on_one_core(peer_runs("sb3-ppo")),
}

if __name__ == "__main__":
    run_parts(__doc__, "paddle_juggle", list(PARTS), lambda part: PARTS[part](), print_tables)
