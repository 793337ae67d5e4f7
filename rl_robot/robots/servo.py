"""How simulated joints follow their command: a pure delay, then a first-order lag."""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, layout
from rl_robot.robots.command import sample_command
from rl_robot.robots.kinematics import MAX_JOINTS

SERVO = layout(
    delay=float,
    lag=float,
    output=(float, (2, MAX_JOINTS)),  # positions and velocities
    before=(float, (2, MAX_JOINTS)),  # the input one step ago
    input=(float, (3, MAX_JOINTS)),
)


@helper
def start_servo(servo: Record, positions: Array, delay: float, lag: float) -> None:
    servo.delay, servo.lag = delay, lag
    for joint in range(len(positions)):
        servo.output[0, joint] = servo.before[0, joint] = positions[joint]
        servo.output[1, joint] = servo.before[1, joint] = 0.0


@helper
def advance_servo(servo: Record, command: Record, time: float, step: float) -> None:
    """Move the output by `step` to `time`. Exact for input that is linear over the step."""
    sample_command(command, time - servo.delay, servo.input[:])
    decay = math.exp(-step / servo.lag) if servo.lag > 0.0 else 0.0
    trailing = servo.lag * (1 - decay) / step
    for row in range(2):
        for joint in range(command.joints):
            now, before = servo.input[row, joint], servo.before[row, joint]
            behind = decay * (before - servo.output[row, joint]) + trailing * (now - before)
            servo.output[row, joint], servo.before[row, joint] = now - behind, now
