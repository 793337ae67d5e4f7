"""Handing out work, and worker processes on this machine."""

import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import PROJECT
from gymnasium.envs.classic_control import PendulumEnv
from hypothesis import given
from hypothesis import strategies as st

import rl_robot
from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError, LearningError
from rl_robot.core.packing import Message, pack, unpack
from rl_robot.policies.policy_file import read_policy
from rl_robot.problems.factory import make_problem
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.runtime import workers as starting
from rl_robot.runtime.dispatch import Dispatcher, Event, Work
from rl_robot.runtime.evaluator import Evaluation, evaluate, outcome_of, probe_episodes, score_of
from rl_robot.runtime.process_pool import ProcessPool
from rl_robot.runtime.rpc import GREETING, WorkerError, answer, checked
from rl_robot.runtime.settings import ScaleSettings
from rl_robot.runtime.trainer import make_method
from rl_robot.runtime.workers import map_on_workers

SEARCH = ["env=Pendulum-v1", "method=es", "training.steps=20000", "search.population=8"]


class UnreliablePool:
    """Answers out of order, repeats old answers, and loses workers at most `losses` times."""

    def __init__(self, workers, losses, seed):
        self.random, self.losses, self.requests, self.past = random.Random(seed), losses, [], []
        self.queue = [Event(str(n), Message({"number": GREETING}, {})) for n in range(workers)]

    def send(self, worker, request):
        self.requests.append((worker, request.header))
        if self.losses and self.random.random() < 0.3:
            self.losses -= 1
            self.queue += [Event(worker, None), Event(worker + "+", Message({"number": 0}, {}))]
            self.past.append(Event(worker, request))  # it was only cut off, and answers late
        else:
            self.queue.append(Event(worker, request))

    def events(self, timeout):
        self.random.shuffle(self.queue)
        count = self.random.randint(1, 3) if self.requests else len(self.queue)
        events, self.queue = self.queue[:count], self.queue[count:]
        self.past += [event for event in events if event.answer and event.answer.header["number"]]
        return events + self.random.sample(self.past, min(len(self.past), 2))


def naming(job):
    return lambda part, _=False: Message({"items": [(job, item) for item in part]}, {})


@given(
    st.lists(st.integers(0, 40), min_size=1, max_size=4),
    st.integers(1, 6),
    st.integers(1, 3),
    st.booleans(),
    st.integers(0, 1000),
)
def test_each_item_comes_back_once(counts, workers, parts_each, works_here, seed):
    dispatcher = Dispatcher(UnreliablePool(workers, 2, seed), patience=10)
    for job, count in enumerate(counts):
        here = naming(job) if works_here else None
        dispatcher.begin(Work(count, naming(job), parts_each, concerns_all=True, do_here=here))
        answers = sorted(dispatcher.answers(), key=lambda each: each[0].start)
        items = [item for _, reply in answers for item in reply.header["items"]]
        assert items == [(job, item) for item in range(count)]


def test_every_worker_hears_of_work_that_concerns_all():
    pool = UnreliablePool(5, 0, seed=0)
    Dispatcher(pool, patience=10).begin(Work(2, naming(0), concerns_all=True))
    assert sorted(len(header["items"]) for _, header in pool.requests) == [0, 0, 0, 1, 1]


def test_work_without_workers_fails_in_the_end():
    dispatcher = Dispatcher(UnreliablePool(0, 0, seed=0), patience=0.01)
    dispatcher.begin(Work(1, naming(0)))
    with pytest.raises(LearningError, match=r"no actor or worker for 0\.01 s"):
        list(dispatcher.answers())


@pytest.mark.parametrize(
    "error", [InputError("key: fix"), FileNotFoundError(2, "Not there", "path"), OSError("plain")]
)
def test_a_users_error_crosses_over_unchanged(error):
    def fail(_):
        raise error

    reply = Message(*unpack(pack(*answer(fail, Message({"number": 1}, {})))))
    with pytest.raises(type(error)) as raised:
        checked(reply)
    assert str(raised.value) == str(error)


def task(payload):
    verb, _, text = payload.decode().partition(" ")
    if verb == "refuse":
        raise InputError(text)
    if verb == "crash" or (verb == "crash-once" and not Path(text).exists()):
        Path(text).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if verb == "hang":
        print(os.getpid(), flush=True)
        time.sleep(100)
    return payload[::-1]


def mapped(*payloads, location="test_workers:task"):
    scale = ScaleSettings(workers=2)
    return dict(map_on_workers(location, [each.encode() for each in payloads], scale))


def test_a_call_whose_worker_dies_is_made_again(tmp_path):
    payloads = ["abc", f"crash-once {tmp_path / 'mark'}", "", "z" * 5_000_000]
    assert mapped(*payloads) == {n: each.encode()[::-1] for n, each in enumerate(payloads)}


def test_errors_are_not_tried_for_ever(tmp_path):
    with pytest.raises(InputError, match=r"^key: fix$"):
        mapped("refuse key: fix")
    with pytest.raises(WorkerError, match=r"binascii\.Error"):
        mapped("a", location="base64:b64decode")
    with pytest.raises(LearningError, match="died on the same piece of work"):
        mapped(f"crash {tmp_path / 'mark'}")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_ends_with_its_parent(number):
    program = "import test_workers as t; from rl_robot.core.errors import run_program as run;"
    with subprocess.Popen(
        [sys.executable, "-c", program + "run(lambda: t.mapped('hang'), print)"],
        cwd=PROJECT / "test",
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as parent:
        assert int(parent.stderr.readline()) != parent.pid
        os.killpg(parent.pid, number)  # as a terminal does
        assert parent.communicate(timeout=30)[1] == b""  # which ends once the worker's end closes


@pytest.fixture
def sent(monkeypatch):
    """The requests that go to workers. Runs wait for their workers, so that these take part."""
    requests, send, grow = [], ProcessPool.send, ProcessPool.grow

    def record(pool, worker, request):
        requests.append(request)
        send(pool, worker, request)

    def grow_and_wait(pool, size):
        is_new = size > len(pool._workers)
        grow(pool, size)
        assert not is_new or all(each.connection.poll(60) for each in pool._workers.values())

    monkeypatch.setattr(ProcessPool, "send", record)
    monkeypatch.setattr(ProcessPool, "grow", grow_and_wait)
    return requests


def policy_from(folder, *settings):
    rl_robot.train(settings, out=folder)
    return (folder / "policy.safetensors").read_bytes()


@pytest.mark.parametrize(
    "settings",
    [
        SEARCH,
        [*SEARCH, "method=ga"],
        [*SEARCH, "method=cma-es"],
        ["env=CartPole-v1", "method=ppo", "training.steps=3000"],
        ["env=CartPole-v1", "method=dqn", "training.steps=1500", "learner.prioritised=true"],
    ],
    ids=["es", "ga", "cma-es", "ppo", "dqn"],
)
def test_a_seed_gives_the_same_policy_on_one_worker_and_on_two(tmp_path, sent, settings):
    alone = policy_from(tmp_path / "one", *settings, "scale.workers=1")
    assert not sent
    assert policy_from(tmp_path / "two", *settings, "scale.workers=2") == alone
    assert len(sent) > 3
    assert sum("snapshot" in request.header["state"] for request in sent) <= 1


def test_bytes_per_episode_do_not_grow_with_the_policy(tmp_path, sent):
    sizes = []
    for width in (4, 128):  # 41 and 17,153 parameters
        sent.clear()
        layers = "search.policy=network", f"search.layers=[{width}, {width}]"
        policy_from(tmp_path / str(width), *SEARCH, *layers, "scale.workers=2")
        trials = [each for each in sent if each.header["state"].keys() == {"news"}]
        sizes.append(np.mean([len(pack(*each)) / len(each.header["seeds"]) for each in trials[1:]]))
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


def test_workers_start_only_when_they_pay(tmp_path, sent, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(starting, "WORTH_A_MESSAGE", 1e-9)
    monkeypatch.setattr(starting, "WORTH_ALL_WORKERS", 1e9)
    short = policy_from(tmp_path / "short", *SEARCH)
    assert not sent
    monkeypatch.setattr(starting, "WORTH_ALL_WORKERS", 1e-9)
    assert policy_from(tmp_path / "long", *SEARCH) == short
    assert sum("snapshot" in request.header["state"] for request in sent) == 1  # for the late start


def test_a_task_that_only_this_process_knows_stays_in_it(tmp_path, sent, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Own-v0", PendulumEnv, max_episode_steps=200)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(starting, "WORTH_A_MESSAGE", 1e-9)
    monkeypatch.setattr(starting, "WORTH_ALL_WORKERS", 1e-9)
    assert policy_from(tmp_path / "unasked", *SEARCH, "env=Own-v0")
    assert len(sent) == 1
    with pytest.raises(InputError, match="Own"):
        policy_from(tmp_path / "asked", *SEARCH, "env=Own-v0", "scale.workers=2")


def test_an_evaluation_is_the_same_with_a_worker(trained_run, monkeypatch):
    stored, helped = read_policy(trained_run[0]), []
    longer = RigProblem(stored.rig.changed({"rig.string_length": 0.7}))
    evaluations = [Evaluation(stored.problem, 6), Evaluation(longer, 10)]
    (first, second) = probe_episodes(stored.policy, evaluations, 3, outcome_of, workers=1)

    def grow_and_wait(pool, size):
        if not pool._workers:
            grow(pool, 1)
            wait([each.connection for each in pool._workers.values()])  # for its greeting
        monkeypatch.setattr(pool, "send", lambda *each: helped.append(send(pool, *each)))

    grow, send = ProcessPool.grow, ProcessPool.send
    monkeypatch.setattr(ProcessPool, "grow", grow_and_wait)
    monkeypatch.setattr(starting, "TRIAL_TIME", 0)
    shared = probe_episodes(stored.policy, evaluations, 3, outcome_of, workers=2)
    assert helped
    assert [each.tolist() for each in shared] == [first.tolist(), second.tolist()]
    assert score_of(first).success_rate == 1 > score_of(second).success_rate


def test_a_scripts_own_task_is_evaluated_in_that_script(monkeypatch):
    spec = replace(gymnasium.spec("CartPole-v1"), id="Mine-v1")
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    settings = load_settings([], [f"env={spec.id}", "method=q-learning"])
    problem, grow = make_problem(settings), ProcessPool.grow
    policy = make_method(settings, problem).policy()

    def grow_and_wait(pool, size):
        if not pool._workers:
            grow(pool, 1)
            (worker,) = pool._workers.values()
            assert worker.connection.poll(60)  # with its complaint

    monkeypatch.setattr(ProcessPool, "grow", grow_and_wait)
    monkeypatch.setattr(starting, "TRIAL_TIME", 0)
    assert evaluate(policy, problem, 20, 0, workers=2) == evaluate(
        policy, problem, 20, 0, workers=1
    )
