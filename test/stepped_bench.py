"""A supervisor against a simulated rig in this process: policy_node less ROS, and much sooner."""

import time
from types import SimpleNamespace

import numpy as np
from mujoco_rig import NAMES, MujocoRig

from rl_robot.config.loader import load_settings
from rl_robot.deploy.attempt import Attempt
from rl_robot.deploy.calibration import Calibration
from rl_robot.deploy.controller_checks import controller_problem, goal_tolerance, safe_parameters
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.link import Link
from rl_robot.deploy.rehearsal import Rehearsal
from rl_robot.deploy.simulated_driver import SimulatedDriver
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.deploy.survey import Controller
from rl_robot.deploy.timeline import Timeline
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.policies.policy_file import read_policy


class SimNodeRig:
    """sim_node less ROS, with as much of a `MujocoRig` as a `SteppedBench` needs."""

    joint_steps = 4  # ms, also of its physics

    def __init__(self, rig, seed=0):
        parameters = safe_parameters(NAMES)
        self.driver, self.steps, self.news = SimulatedDriver(rig, parameters, seed), 0, []
        self.controller = SimpleNamespace(parameters=parameters, follow=self._follow)

    @property
    def time(self):
        return self.steps / 1000

    @property
    def joints(self):
        return self.driver.state

    def step(self):
        self.steps += 1
        if self.steps % self.joint_steps:
            return []
        sightings = [(stamp, np.array(point)) for stamp, *point in self.driver.step()]
        self.news += filter(None, [self.driver.news])
        return sightings

    def _follow(self, start, times, states, now):
        points = [(time, *state) for time, state in zip(times, states, strict=True)]
        self.driver.controller.accept(NAMES, start or now, points, now, self.driver.state)


class SteppedBench:
    """`edit_joints` and `edit_sighting` may change each array of positions, or return None."""

    def __init__(self, policy, rig=None, assignments=()):
        stored = read_policy(policy)
        settings = load_settings([], assignments, stored.settings)
        self.supervisor = Supervisor(settings, rig_for_policy(stored.rig, settings.task_settings))
        self.station, self.rig, self.states = self.supervisor.station, rig or MujocoRig(), []
        self.edit_joints = self.edit_sighting = lambda positions: positions
        self._read, self._epoch = None, 10**14
        self._timeline = Timeline(lambda: self._epoch + self._steady(), self._steady)
        self._routines = {
            "start": Attempt(self.station, stored.policy).routine,
            "rehearse": Rehearsal(self.station, stored.policy).routine,
            "calibrate": lambda: Calibration(self.station).routine(),
        }

    def start(self, routine="start"):
        """Whether it was accepted. `routine` is a service's name, or a `Routine`."""
        if self.supervisor.is_running:
            return False
        try:
            made = self._routines[routine]() if isinstance(routine, str) else routine
            self.supervisor.start(made, self.rig.time, self._link())
        except Fault as fault:
            self.supervisor.stop(str(fault))
            return False
        if made.prepare:
            time.sleep(0.2)  # it takes real time
        return True

    def stop(self):
        self.supervisor.stop()

    @property
    def is_running(self):
        return self.supervisor.is_running

    @property
    def state(self):
        return self.station.state

    def configure_controller(self, parameters):
        self.rig.controller.configure(parameters)

    def set_controller_parameter(self, name, value):
        self.rig.controller.parameters[name] = value

    def step_clock(self, seconds):
        """Of the one computer that runs node, driver and sensor."""
        self._epoch += round(seconds * 1e9)

    def run(self, seconds, until=lambda: False):
        """Whether `until` came true in that time."""
        end = self.rig.time + seconds
        while self.rig.time < end and not until():
            self._advance()
        return until()

    def finish(self, seconds=60):
        assert self.run(seconds, lambda: not self.supervisor.is_running), self.states
        return self.station.result

    def attempt(self):
        """Its result. A fault is in `supervisor.fault`."""
        self.run(0.2)
        self.start()
        self.run(60, lambda: self.station.state in ("swinging", "idle", "fault"))
        self.rig.forget_touches()  # a ball that is tipped out may bump the arm
        return self.finish()

    def _link(self):
        controller, station = self.rig.controller, self.station
        if self._read != controller.parameters:
            self._read = controller.parameters.copy()
            listeners = [Controller("/controller", self._read, [], "")]
            self._problem = controller_problem(listeners, station.settings, station.rig)
            self._goal_tolerance = goal_tolerance(listeners, NAMES)
        scaling = controller.scaling if station.settings.driver.speed_scaling else 1.0
        return Link(1, 0, 1, scaling, False, self._problem, self._goal_tolerance)

    def _steady(self):
        return self.rig.steps * 10**6

    def _advance(self):
        rig, supervisor = self.rig, self.supervisor
        sightings = rig.step()
        try:
            self._timeline.check()
            for stamp, position in sightings:
                if (seen := self.edit_sighting(position)) is not None:
                    supervisor.see_ball("panda_link0", stamp, tuple(map(float, seen)), rig.time)
            is_due = rig.steps % rig.joint_steps == 0
            if is_due and (seen := self.edit_joints(rig.joints[0])) is not None:
                self.station.joints.add(NAMES, seen.tolist(), rig.time, rig.time)
            if rig.steps % 20 == 0:
                self._tick()
        except Fault as fault:
            supervisor.stop(str(fault))
            self._timeline.follow_jump()
        if self.states[-1:] != [self.station.state]:
            self.states.append(self.station.state)

    def _tick(self):
        supervisor, now, period = self.supervisor, self.rig.time, self.station.rig.period
        if hold := supervisor.watch_braking(now, self._link()):
            at_rest = [hold.positions, np.zeros(7), np.zeros(7)]
            self.rig.controller.follow(None, [hold.duration], [at_rest], now)
        if trajectory := supervisor.tick(now, self._link()):
            supervisor.confirm(trajectory, now)
            origin, first, waypoints = trajectory
            times = period * np.arange(len(waypoints))
            start = (self._timeline.nanoseconds(origin) - self._epoch) / 1e9 + first * period
            self.rig.controller.follow(start, times, waypoints, now)
