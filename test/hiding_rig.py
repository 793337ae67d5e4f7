"""A MuJoCo rig whose sensor goes on reporting when the ball is hidden, and a bench that records."""

import numpy as np
from mujoco_rig import STEP, MujocoRig
from stepped_bench import SteppedBench

from rl_robot.recordings.conversion import convert
from rl_robot.recordings.recording import Joints, Recording, Span
from rl_robot.recordings.signals import place_sightings

IN_CUP = (0, 0, 0.021)


def still(*point):
    return lambda rig: rig.noisy(point)


def on_body(body, *offset):
    """A marker that is fixed to a link, counted from the base, or to the cup."""

    def report(rig):
        link = rig.data.body(body)
        return rig.noisy(link.xpos + link.xmat.reshape(3, 3) @ offset)

    return report


def any_of(*reports):
    return lambda rig: reports[rig.random.integers(len(reports))](rig)


def frozen(rig):
    return rig.last_report


def origin(_):
    return np.zeros(3)


class HidingRig(MujocoRig):
    """`when_hidden` gives the report of each frame that misses the ball, dropouts included."""

    def __init__(self, when_hidden=lambda _: None, **options):
        super().__init__(**options)
        self.when_hidden, self.to_sensor = when_hidden, lambda point: point
        self.is_covered = lambda: False
        self.last_report, self._reports = None, []
        self.joint_log, self.sighting_log, self.ball_path = [], [], []

    @property
    def ball_offset(self):
        return self._ball.xpos - self._tool.xpos

    def noisy(self, point):
        return self.to_sensor(self.random.normal(point, 0.0005))

    def step(self):
        frames = self._frames
        super().step()
        if self._frames > frames:
            seen = self._on_the_way.pop()[1] if self._on_the_way else None
            is_hidden = seen is None or self.is_covered()
            report = self.when_hidden(self) if is_hidden else self.to_sensor(seen)
            if report is not None:
                self.last_report = report
                self._reports.append((self.time - STEP, report))
        if self.steps % 5 == 0:
            self.joint_log.append([self.time, *self.data.qpos[:7]])
            self.ball_path.append(self._ball.xpos.copy())
        arrived = [each for each in self._reports if each[0] + self.delay <= self.time]
        del self._reports[: len(arrived)]
        self.sighting_log += [("panda_link0", at, tuple(raw), self.time) for at, raw in arrived]
        return arrived


class RecordingBench(SteppedBench):
    def swing(self):
        """The result of an attempt, and whether the import of its recording finds a catch."""
        station, rig = self.station, self.rig
        self.run(0.2)
        self.start()
        assert self.run(60, lambda: station.state in ("swinging", "fault")), self.states
        assert not self.supervisor.fault
        rig.forget_touches()
        start = rig.time
        self.run(10, lambda: station.state != "swinging")
        swing, result = Span(start, rig.time, is_policy=True), self.finish()
        joints = np.array(rig.joint_log)
        sightings = place_sightings(rig.sighting_log, station.settings.ball_sensor, "panda_link0")
        recording = Recording("", Joints(joints[:, 0], joints[:, 1:]), sightings, None, (swing,))
        (shown,), _ = convert(recording, station.rig)
        return result or self.supervisor.fault, shown.is_terminated
