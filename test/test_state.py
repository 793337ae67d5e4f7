"""Stored state is explicit and strict, and what version 0.2.0 wrote still resumes."""

import json
import re
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from conftest import PROJECT

import rl_robot
from rl_robot import InputError
from rl_robot.core.packing import pack, unpack
from rl_robot.core.state import Saveable, StateError, entries
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.methods import registry
from rl_robot.methods.entry import MethodEntry
from rl_robot.methods.interface import Method
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.runtime.checkpoint import Checkpoints

STORED = PROJECT / "test" / "data" / "stored" / "0.2.0"
# Runs with tiny networks that version 0.2.0 left unfinished. Those on Gymnasium tasks also hold
# the policy with which that version ended when nothing interrupted it.
IN_GYM = "sac d4pg value-flow drqn rainbow a3c cma-es es ga q-learning psrl hill-climbing"
ON_RIG = "guided gps power offline skild"
TRAINER = "checkpoint/trainer.safetensors"


class Climbing(Method):
    """The example of a method from another package, as version 0.2.0 had it."""

    def setup(self):
        zeros, ones = np.zeros(4, np.float32), np.ones(3, np.float32)
        self._best = MlpPolicy(np.array([3, 1]), zeros, 0 * ones, ones, 1)
        self._best_return = -np.inf

    def explore(self):
        weights = self.random.normal(self._best.parameters, 0.1 * np.isfinite(self._best_return))
        self._trial = replace(self._best, parameters=weights.astype(np.float32))
        return self._trial, Exploration("none")

    def review(self, replay):
        mean = np.mean([episode.outcome.total_reward for episode in replay.newest()])
        if mean > self._best_return:
            self._best, self._best_return = self._trial, mean
        return {}

    def policy(self):
        return self._best


class Declared(Climbing):
    saved = entries(best="_best", best_return="_best_return")


class Misspelt(Climbing):
    saved = entries("bets")


class Unstorable(Climbing):
    saved = entries(numbers="_numbers")
    _numbers = range(3)


@pytest.fixture
def install(monkeypatch):
    def install(kind):
        entry = MethodEntry("", f"{__name__}:{kind.__name__}")
        monkeypatch.setattr(registry, "load_plugin", lambda *_: entry)

    install(Declared)
    return install


@pytest.fixture
def old_run(tmp_path, install, monkeypatch):
    monkeypatch.setattr("rl_robot.methods.imitation.offline.STAGE_UPDATES", 10)

    def extract(name):
        with tarfile.open(STORED / "checkpoints.tar.xz") as archive:
            members = [each for each in archive if each.name.startswith(f"{name}/")]
            archive.extractall(tmp_path, members, filter="data")
        shutil.copytree(STORED / "demos", tmp_path / "demos")
        return tmp_path / name

    return extract


def learned_arrays(node):
    """In format 1, the names of all weights, optimisers' moments and replayed transitions."""
    match node:
        case ["flat" | "_mean" | "_square" | "_rows" | "_centre", ["tensor" | "array", name, *_]]:
            return {name}
        case list():
            return set().union(*map(learned_arrays, node))
    return set()


def read_checkpoint(run):
    return [unpack(path.read_bytes()) for path in (run / "checkpoint").iterdir()]


@pytest.mark.parametrize("name", f"{IN_GYM} {ON_RIG}".split())
def test_a_checkpoint_of_format_1_resumes_whole(name, old_run, monkeypatch):
    run, restore, rewritten = old_run(name), Checkpoints.restore, []
    before = {
        arrays[each].tobytes()
        for header, arrays in read_checkpoint(run)
        for each in learned_arrays(header["state"])
    }

    def restore_and_save(checkpoints):
        checkpoints.save(progress := restore(checkpoints))
        rewritten.extend(read_checkpoint(run))
        return progress

    monkeypatch.setattr(Checkpoints, "restore", restore_and_save)
    reached = json.loads((run / "run.json").read_text())["steps"]
    summary = rl_robot.train(resume=run, steps=None if name in IN_GYM.split() else reached + 250)
    assert before <= {each.tobytes() for _, arrays in rewritten for each in arrays.values()}
    for header, arrays in rewritten:
        assert header["version"] == 2
        assert not re.search(r'["/]_|rl_robot\b.*:[A-Z]', json.dumps([header["state"], *arrays]))
    assert summary["status"] == ("finished" if name == "offline" else "capped")
    if name in IN_GYM.split():
        ours, theirs = (
            rl_robot.load_policy(each)[0] for each in (run, run / "unbroken.safetensors")
        )
        for key, array in theirs.arrays().items():
            np.testing.assert_allclose(ours.arrays()[key], array, atol=1e-3)


def drop(state, arrays):
    del state["trainer"]["method"]["learner"]["updates"]


def add(state, arrays):
    state["trainer"]["method"]["momentum"] = 0.9


def retype(state, arrays):
    state["trainer"]["steps"] = "many"


def drop_array(state, arrays):
    del arrays["state/trainer/method/learner/mean"]


def add_array(state, arrays):
    arrays["spare"] = np.zeros(1)


def cut_array(state, arrays):
    name = "state/trainer/method/learner/critics/parameters"
    arrays[name] = arrays[name][:1]


def cut_policy(state, arrays):
    arrays["state/best/policy/mean"] = arrays["state/best/policy/mean"][:1]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (drop, "trainer/method/learner/updates is missing"),
        (add, "trainer/method/momentum is not expected"),
        (retype, "trainer/steps is a str, and should be a number"),
        (drop_array, "learner/mean is missing"),
        (add_array, "spare is not expected"),
        (cut_policy, "arrays do not fit its layer sizes"),
        (cut_array, r"critics/parameters is .* \(1, 25\), and should be .* \(2, 25\)"),
    ],
)
def test_an_entry_that_does_not_fit_is_refused_by_name(damage, complaint, old_run):
    run = old_run("sac")
    rl_robot.train(resume=run, steps=300)
    header, arrays = unpack((run / TRAINER).read_bytes())
    damage(header["state"], arrays)
    (run / TRAINER).write_bytes(pack(header, arrays))
    with pytest.raises(InputError, match=f"trainer.safetensors: .*{complaint}"):
        rl_robot.train(resume=run, steps=400)


@pytest.mark.parametrize("cut", [np.s_[1:], np.s_[:, 1:]])
def test_a_replay_of_another_shape_is_refused(cut, old_run):
    run = old_run("sac")
    rl_robot.train(resume=run, steps=300)
    (path,) = (run / "checkpoint").glob("replay-*")
    header, arrays = unpack(path.read_bytes())
    path.write_bytes(pack(header, arrays | {"state/rows": arrays["state/rows"][cut]}))
    with pytest.raises(InputError, match=r"replay-.*rows has parts whose lengths disagree"):
        rl_robot.train(resume=run, steps=400)


@pytest.mark.parametrize(
    ("kind", "complaint"),
    [
        (Climbing, "does not list what it learns"),
        (Misspelt, "no attribute 'bets'"),
        (Unstorable, "numbers is a range"),
    ],
)
def test_a_method_that_cannot_be_saved_never_starts_again_unasked(
    kind, complaint, install, tmp_path
):
    install(kind)
    settings = {"env": "Pendulum-v1", "method": "climbing", "training.evaluation_episodes": 1}
    with pytest.warns(UserWarning, match=f"cannot be resumed.*{complaint}"):
        rl_robot.train(settings, steps=200, out=tmp_path)
    with pytest.raises(InputError, match=complaint):
        rl_robot.train(resume=tmp_path, steps=400)


class Parts(Saveable):
    saved = entries("random", "first", "second", "history", "rows")

    def __init__(self):
        self.random, self.history, self.rows = np.random.default_rng(3), [], np.empty((0, 2))
        self.first = self.second = np.zeros(2)


def test_state_may_grow_and_a_random_stream_goes_on():
    old, new = Parts(), Parts()
    old.first, old.history, old.rows = np.ones(2), [(1.5, "a"), (np.inf, None)], np.ones((3, 2))
    old.random.spawn(2)
    old.random.integers(9, dtype=np.uint32)  # which leaves half a number in its buffer
    new.load_state(decode_state(encode_state(old.state())))
    assert (new.first.tolist(), new.second.tolist()) == ([1, 1], [0, 0])
    assert (new.history, new.rows.shape) == (old.history, (3, 2))
    draws = [
        (each.random.integers(2**30, dtype=np.uint32), each.random.spawn(1)[0].random())
        for each in (old, new)
    ]
    assert draws[0] == draws[1]
    with pytest.raises(StateError, match=r"rows is .* \(3, 5\)"):
        Parts().load_state(old.state() | {"rows": np.ones((3, 5))})
