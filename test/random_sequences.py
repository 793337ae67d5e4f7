"""An unlucky lab: a seeded sequence of starts, stops and mishaps, judged by the arm's motion."""

import numpy as np
from mujoco_rig import HOME, MujocoRig
from stand_in_controller import DEFAULTS, STEP, set_up_well, tolerances

EVENTS = 6
BRAKING_TIME = 0.8  # s from the end of a start's permission, for the arm to be at rest
RELEASE_STEP, STILL = 0.02, 0.003  # rad
UNSAFE = [
    *DEFAULTS.values(),
    set_up_well("jazzy") | tolerances(0.2, 0.0, 0.0),
    set_up_well("kilted") | tolerances(0.2, 0.1, 0.3),
    set_up_well("humble") | tolerances(0.02, 0.015, 0.3),
    set_up_well("master") | {"allow_trajectory_replacement": True},
    set_up_well("jazzy") | {"interpolate_from_desired_state": False},
]
JOINT_FAULTS = {
    "frozen": lambda first, _: first,
    "one frozen": lambda first, positions: np.r_[first[0], positions[1:]],
    "another arm's": lambda first, positions: first + 2e-5 * np.sin(1e6 * positions),
    "not finite": lambda _, positions: positions * np.nan,
    "offset": lambda _, positions: positions + 0.3 * np.eye(7)[3],
}
BALL_FAULTS = {
    "lost": lambda *_: None,
    "frozen": lambda first, _: first,
    "at the origin": lambda *_: np.zeros(3),
    "another marker": lambda first, position: (0.9, -0.3, 0.2) + 1e-3 * (position - first),
}


class WatchedRig(MujocoRig):
    """Its sensors can fail, and it notes all that the arm must not do."""

    def __init__(self, seed):
        random = np.random.default_rng([seed, 1])
        length = random.choice([0.4, 0.4, 0.46])
        positions = HOME + random.choice([0, 0.15]) * random.uniform(-1, 1, 7)
        super().__init__(seed, length, positions, is_soft=random.random() < 0.4)
        self.sag = random.choice([0, 0.001, 0.008]) * random.choice([-1, 1], 7)
        self.encoder_noise = random.choice([0, 2e-5])
        self.deceleration = random.choice([np.inf, 20, 6])
        self.pause_time = random.choice([STEP, 0.1, 0.3])
        wall, shelf = random.uniform(0.6, 0.9), min(self.data.qpos[9], 0.915 - length)
        shelf -= random.uniform(0.065, 0.155)
        boxes = [[-3, wall, 0], [3, 3, 3]], [[0.3, -3, 0], [3, 3, shelf]]  # the ball could hit this
        self.box = np.array(boxes[random.integers(2)])
        self.joint_fault = self.ball_fault = None
        self.findings, self.release_steps, self.speed = [], [], 0.0
        self._time_to_move, self._anchor, self._slack = 1.0, None, STILL  # it sags at first

    @property
    def assignments(self):
        box = "{{low: {}, high: {}}}".format(*self.box.tolist())
        return f"rig.keep_out=[{box}]", "driver.speed_scaling=speed_scaling"

    @property
    def joints(self):
        positions, velocities = super().joints
        return self.joint_fault(positions) if self.joint_fault else positions, velocities

    def permit(self):
        self._time_to_move, self._anchor, self._slack = np.inf, None, STILL

    def forbid(self, within=BRAKING_TIME):
        self._time_to_move = min(self._time_to_move, within)

    def release(self):
        """The robot's stop or pause."""
        self.forbid(0)
        self._anchor, self._slack = self.data.qpos[:7].copy(), RELEASE_STEP + np.abs(self.sag).max()
        step = np.abs(self.controller.path[-1] - self._anchor).max()
        self.release_steps.append(step)
        self._note(step > RELEASE_STEP, f"a step of {step:.3f} rad on release")
        self.is_stopped, self.slider = False, 1.0

    def step(self):
        sightings = super().step()
        self._time_to_move -= STEP * self.controller.scaling
        if self.steps % 10 == 0:
            self._watch()
        if self.ball_fault:
            sightings = [(stamp, self.ball_fault(position)) for stamp, position in sightings]
        return [each for each in sightings if each[1] is not None]

    def _watch(self):
        positions, self.speed = self.data.qpos[:7], np.abs(self.data.qvel[:7]).max()
        if self._time_to_move <= 0:
            self._anchor = positions.copy() if self._anchor is None else self._anchor
            moved = np.abs(positions - self._anchor).max()
            self._note(moved > self._slack, "motion without a start")
        centres = self.data.geom_xpos  # of spheres round the links, the cup's staves and the ball
        gaps = np.linalg.norm(centres - centres.clip(*self.box), axis=1) - self.model.geom_rbound
        self._note(gaps.min() < 0, "the box was entered")

    def _note(self, is_wrong, finding):
        if is_wrong and finding not in (text for text, _ in self.findings):
            self.findings.append((finding, self.time))


class Sequence:
    def __init__(self, bench, seed):
        self.bench, self.rig, self.random = bench, bench.rig, np.random.default_rng([seed, 2])
        self.story, self._is_safe = [], True

    def play(self):
        """What went wrong, if anything."""
        mishaps = [self.stop, self.robot_stop, self.pause, self.slow_down, self.step_clock]
        mishaps += [self.fail_joints, self.fail_ball, self.change_controller]
        self._run(1.2)
        for _ in range(EVENTS):
            if self.random.random() < 0.85:
                self.start()
            if self.random.random() < 0.7:  # into a fast motion, where a mishap matters most
                self._run(15, lambda: self.rig.speed > 0.5 or not self.bench.is_running)
                self._run(self.random.uniform(0, 0.7))
            else:
                self._run(self.random.uniform(0, 4))
            mishap = self._pick(mishaps)
            self.story.append((mishap.__name__, self.rig.time, self.rig.speed))
            mishap()
            self._run(self.random.choice([0, 1.5]))
        return self.conclude()

    def conclude(self):
        self.stop()
        self._run(4)
        violations = self.rig.controller.violations()
        return self.rig.findings + [("limits were broken", violations)] * bool(violations)

    def start(self):
        self.story.append(("start", self.rig.time, self.rig.speed))
        service = self._pick(["start"] * 9 + ["calibrate"])
        if self.bench.start(service) and self._is_safe:
            self.rig.permit()

    def stop(self):
        self.bench.stop()
        self.rig.forbid()

    def robot_stop(self):
        """It is held for over a second after the node has last asked the arm to move."""
        self.rig.is_stopped = True
        if self.random.random() < 0.3:
            self.start()
        self._run(40, lambda: not self.bench.is_running)
        self.stop()
        self._run(self.random.uniform(1.5, 3))
        self.rig.release()

    def pause(self):
        self.rig.slider = 0.0
        self._run(self.rig.pause_time + self.random.uniform(0.5, 3))
        self.rig.release()

    def slow_down(self):
        self.rig.slider = self.random.uniform(0.2, 0.9)
        self.rig.forbid()
        self._run(self.random.uniform(0.1, 2))
        self.rig.slider = 1.0

    def step_clock(self):
        self.bench.step_clock(self._pick([-3600, -3, -0.3, -0.03, 0.3, 3]))
        self.rig.forbid()
        self._run(0.05)

    def fail_joints(self):
        name = self._pick(["silent", *JOINT_FAULTS])
        if name == "silent":
            self.bench.edit_joints = lambda _: None
        else:
            self.rig.joint_fault = _from_now_on(JOINT_FAULTS[name])
        self._run(self.random.uniform(0.05, 2))
        self.bench.edit_joints, self.rig.joint_fault = lambda message: message, None

    def fail_ball(self):
        self.rig.ball_fault = _from_now_on(BALL_FAULTS[self._pick(list(BALL_FAULTS))])
        self._run(self.random.uniform(0.05, 2))
        self.rig.ball_fault = None

    def change_controller(self):
        if "allow_trajectory_replacement" in self.rig.controller.parameters:
            self.bench.set_controller_parameter("allow_trajectory_replacement", True)
            self.rig.forbid()
        else:
            self.stop()
        self._run(1)
        self._is_safe = False
        self.bench.configure_controller(self._pick(UNSAFE))
        self.start()
        self._run(2.5)
        self.bench.configure_controller(set_up_well(self._pick(list(DEFAULTS))))
        self._is_safe = True

    def _run(self, seconds, until=lambda: False):
        def watch():
            if not self.bench.is_running:
                self.rig.forbid()
            return until()

        self.bench.run(seconds, watch)

    def _pick(self, choices):
        return choices[self.random.integers(len(choices))]


def _from_now_on(fault):
    first = {}
    return lambda value: fault(first.setdefault(0, value), value)
