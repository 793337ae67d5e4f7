"""What a policy sees of ball-in-cup, beside the joints and the ball's motion."""

import math

from rl_robot.core.compiled import Record
from rl_robot.tasks.arm_task import Numbers
from rl_robot.tasks.physics import Tool, landing, relative

STATE = {"string_length": 1}  # as measured (m)
FEATURES = {
    "time": 1,  # s
    "aim": 2,  # where free flight would meet the rim's height, squashed to (-1, 1)
    "fall_time": 1,  # s until then
    "in_cup": 1,  # 1 once the tracker expects the ball in the cup
}
BALL_OFFSET, BALL_VELOCITY, AIM, IN_CUP = 9, 12, 17, 20  # where these start, for kernels
AIM_SCALE = 0.1  # m at which the aim reads 0.71


def observe(rig: Record, ball: Record, tool: Tool, time: float) -> Numbers:
    offset, velocity = relative(ball, tool)
    x, y, fall_time = landing(offset, velocity, rig.cup_depth)
    squash = 1 / math.sqrt(AIM_SCALE**2 + x**2 + y**2)
    return time, x * squash, y * squash, fall_time, 1.0 if ball.is_carried else 0.0
