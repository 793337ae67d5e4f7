"""What a bag would hold of a MuJoCo rig, without a node's process."""

import numpy as np
from demo_recordings import entries_of, status, write_bag
from mujoco_rig import MujocoRig
from stand_in_controller import STEP
from stepped_bench import SteppedBench

from rl_robot.recordings.recording import Command, Joints, Recording, Sightings, Span

PERIOD = 20  # of the command, in the rig's steps


class MisjudgedRig(MujocoRig):
    """Its sensor is off by twice the ball's clearance in the cup, so no policy catches unfitted.

    Its servos have franka_ros2's gains.
    """

    OFFSET = np.array([0.022, -0.022, 0.006])

    def __init__(self, seed, length=0.34):
        super().__init__(seed, length, delay=0.04, offset=self.OFFSET, is_soft=True)


class Recorder:
    """It listens to each step of the rig, whose sensor then stamps late by `stamp_error` (s)."""

    def __init__(self, arm, stamp_error=0.0):
        self.arm, self._joints, self._seen, step = arm, [], [], arm.step

        def recorded_step():
            arrived = [(stamp + stamp_error, point) for stamp, point in step()]
            self._seen += [(stamp, arm.time, *point) for stamp, point in arrived]
            if arm.steps % arm.joint_steps == 0:
                self._joints.append([arm.time, *arm.joints[0]])
            return arrived

        arm.step = recorded_step

    def recording(self, start):
        """With one attempt, from `start` until now."""
        joints, seen = np.array(self._joints), np.array(self._seen)
        rows = [np.array(self.arm.controller.path)]
        for _ in range(2):
            rows.append(np.gradient(rows[-1], STEP, axis=0))
        times = STEP * np.arange(1, len(rows[0]) + 1)
        due = slice(PERIOD - 1, None, PERIOD)
        return Recording(
            "",
            Joints(joints[:, 0], joints[:, 1:]),
            Sightings(seen[:, 0], seen[:, 1], seen[:, 2:]),
            Command(times[due], np.stack(rows, axis=1)[due]),
            (Span(start, self.arm.time, is_policy=True),),
        )


def log_swing(bag, policy, arm, assignments=(), stamp_error=0.0):
    """One attempt from a hanging ball. Returns the node's result."""
    recorder, bench = Recorder(arm, stamp_error), SteppedBench(policy, arm, assignments)
    bench.run(0.2)
    bench.start()
    assert bench.run(20, lambda: bench.state == "swinging"), bench.supervisor.fault
    start = arm.time
    bench.run(20, lambda: bench.state != "swinging")
    states = status(start, "swinging"), status(arm.time, "idle")
    result = bench.finish()
    write_bag(bag, [*entries_of(recorder.recording(start)), *states])
    return result
