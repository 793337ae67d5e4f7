"""The actor on a real arm: each job is one attempt, behind all the guards."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Joy

from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, LearningError
from rl_robot.deploy.attempt import Attempt
from rl_robot.deploy.attempt_log import AttemptLog
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.practice import Practice
from rl_robot.deploy.steering import Gamepad
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.methods.trials import Trials
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.recordings.bag import read_bag
from rl_robot.recordings.conversion import convert
from rl_robot.replay.experience import Episode
from rl_robot.ros.clocks import repeat
from rl_robot.ros.messages import EPISODES, JOBS
from rl_robot.ros.recorder_node import refuse_second_publisher
from rl_robot.ros.routine_runner import RoutineRunner
from rl_robot.ros.training_node import TrainingNode
from rl_robot.runtime.actor import Job, decode_job
from rl_robot.runtime.episode_messages import encode_results
from rl_robot.tasks.rig import Rig

POLL_PERIOD = 0.1  # s
PATIENCE = 120.0  # s at rest, after which a `~/start` has lapsed


class RobotActor:
    """`~/start` allows attempts, one after another, until a stop, a fault or a person steps in.

    Where a person must fetch the ball, it allows only one.
    It reads jobs only at rest, so weights never change under a moving arm.
    """

    def __init__(self, node: TrainingNode, settings: Settings, trained: Rig, logs: Path) -> None:
        self._node, self._trained = node, trained
        self._supervisor = Supervisor(
            settings, rig_for_policy(self._trained, settings.task_settings)
        )
        self._station, self._gamepad = self._supervisor.station, Gamepad(settings.recorder)
        self._job: Job | None = None
        self._number = 0  # of the last job
        self._faults, self._is_asked, self._asked_at = 0, False, 0.0
        self._send = node.sender(EPISODES)
        node.listen(JOBS)
        log, counted = AttemptLog(logs), self._station.procedure.results
        self.runner = RoutineRunner(node, self._supervisor, log, self._on_end, counted)
        self.runner.on_stop = self._pause
        self.runner.serve("start", self._start)
        layout, link = settings.recorder.gamepad, self.runner.link
        self._joy_topic = layout.topic and link.listen(Joy, layout.topic, self._on_joy)
        repeat(node, POLL_PERIOD, self._poll, in_real_time=True)
        node.get_logger().info(
            f"Nothing moves until {node.resolve_topic_name('~/start')} is called."
        )

    def _start(self) -> str:
        if self._supervisor.is_running:
            raise Fault(f"Busy: {self._station.state}. Call ~/stop first.")
        if self._joy_topic:
            refuse_second_publisher(self._node, self._joy_topic)
        self._is_asked, self._asked_at = True, time.monotonic()
        self._supervisor.fault = ""
        return self._begin()

    def _pause(self) -> None:
        self._is_asked = False
        if not self._supervisor.is_running:
            self._supervisor.stop()

    def _poll(self) -> None:
        if self._supervisor.is_running:
            return
        self.runner.now()  # finds a pause, before the work below can hide it
        if self._faults >= self._station.settings.robot.max_faults:
            raise LearningError(f"{self._faults} faults in a row end the run.")
        while message := self._node.take(JOBS, 0.0):
            if message.header["number"] > self._number:  # a doubled job must not move the arm
                self._number = message.header["number"]
                self._take(decode_job(message))
        if self._is_asked and time.monotonic() > self._asked_at + PATIENCE:
            self._pause()
        if self._is_asked:
            with suppress(Fault):  # the runner has reported it
                self._begin()

    def _take(self, job: Job | Trials) -> None:
        assert isinstance(job, Job)
        assert job.settings
        self._supervisor.reconfigure(
            job.settings, rig_for_policy(self._trained, job.settings.task_settings)
        )
        self._job, self._attempt = job, Attempt(self._station, job.policy)
        self._ready_at = time.monotonic() + POLL_PERIOD  # for fresh measurements to arrive
        self.runner.note_awake()
        self._node.get_logger().info("The next policy is ready.")

    def _begin(self) -> str:
        job = self._job
        if job is None or job.exploration is None or time.monotonic() < self._ready_at:
            self._station.state = "learning"
            return "The next attempt begins as soon as its policy is ready."
        act = job.exploration.start(job.policy, np.random.default_rng(job.seeds), [])
        self._practice = Practice(self._station, self._gamepad, self._attempt, act)
        may_move = self._practice.may_move(self.runner.now())
        if not self._is_asked:  # a jump of the clock or a pause has just taken back the start
            raise Fault(self._supervisor.fault)
        if not may_move:
            self._station.state = "paused"
            return "The next attempt begins when the dead-man button is held."
        try:
            return self.runner.start(self._practice.routine)
        except Fault:
            self._faults, self._is_asked = self._faults + 1, False
            raise

    def _on_end(self) -> None:
        """The bag is on disk before the episode is sent."""
        practice, is_faulty = self._practice, bool(self._supervisor.fault)
        self._faults = self._faults + 1 if is_faulty else 0
        may_go_on = self._is_asked and not (is_faulty or practice.was_interrupted)
        may_go_on &= self._station.procedure.fetches_ball  # or a person may be within reach
        self._is_asked = False  # also if the log cannot be written
        episodes = []
        try:
            bag = self.runner.save_log()
            episodes = self._episodes_in(bag) if practice.has_acted else []
        finally:
            if practice.has_acted:  # it counts against the budget even so
                self._job, outcomes = None, [episode.outcome for episode in episodes]
                self._send(encode_results(outcomes, episodes).plus(number=self._number))
        self._is_asked, self._asked_at = may_go_on, time.monotonic()

    def _episodes_in(self, bag: Path) -> list[Episode]:
        """With the actions that were executed, whoever chose them."""
        rig = self._station.rig
        try:
            demonstrations = convert(read_bag(bag)[0], rig)[0]
        except InputError as error:
            self._station.warn(str(error))
            return []
        return [each.episode(rig) for each in demonstrations]

    def _on_joy(self, message: Any, stamp: float, now: float) -> bool:
        is_sound = self._gamepad.add(message.axes, message.buttons, stamp, now)
        if self._gamepad.problem and not self._supervisor.is_running:
            self._node.get_logger().warning(self._gamepad.problem, throttle_duration_sec=10)
        self.runner.press(self._gamepad.presses, {"start": self._start, "stop": self.runner.stop})
        return is_sound
