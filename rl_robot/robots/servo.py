"""How simulated joints follow their command: a pure delay, a first-order lag, and any softness."""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, layout
from rl_robot.robots.command import sample_command
from rl_robot.robots.kinematics import MAX_JOINTS
from rl_robot.robots.softness import DEFLECTION, advance_deflection, apply_deflection

SERVO = layout(
    delay=float,
    input=(float, (3, MAX_JOINTS)),  # positions, velocities and accelerations
    before=(float, (3, MAX_JOINTS)),  # the input one step ago
    lagged=(float, (3, MAX_JOINTS)),
    deflection=DEFLECTION,
    output=(float, (2, MAX_JOINTS)),
)


@helper
def start_servo(servo: Record, positions: Array, delay: float) -> None:
    servo.delay = delay
    for joint in range(len(positions)):
        servo.deflection[2 * joint] = servo.deflection[2 * joint + 1] = 0.0
        for row in range(3):
            servo.lagged[row, joint] = servo.before[row, joint] = 0.0 if row else positions[joint]
    apply_deflection(len(positions), servo.lagged[:], servo.deflection[:], servo.output[:])


@helper
def advance_servo(servo: Record, rig: Record, command: Record, time: float, step: float) -> None:
    """Move the output by `step` to `time`."""
    sample_command(command, time - servo.delay, servo.input[:])
    follow_input(servo, rig, step)


@helper
def follow_input(servo: Record, rig: Record, step: float) -> None:
    advance_deflection(rig.softness, servo.deflection[:], servo.before[:], servo.input[:], step)
    decay, trailing = lag_filter(rig.servo_lag, step)
    for row in range(3):
        for joint in range(rig.arm.joints):
            now, before = servo.input[row, joint], servo.before[row, joint]
            behind = decay * (before - servo.lagged[row, joint]) + trailing * (now - before)
            servo.lagged[row, joint], servo.before[row, joint] = now - behind, now
    apply_deflection(rig.arm.joints, servo.lagged[:], servo.deflection[:], servo.output[:])


@helper
def lag_filter(lag: float, step: float) -> tuple[float, float]:
    """How far the output is behind, as shares of that a step ago and of the input's move since.

    It is exact for input that is linear over the step.
    """
    decay = math.exp(-step / lag) if lag > 0.0 else 0.0
    return decay, lag * (1 - decay) / step
