"""What a policy sees. All of it holds for the moment at which its next action begins to act."""

# Where each quantity starts. The first five take three places each.
JOINT_OFFSET = 0  # of the driven joints from home (rad)
JOINT_VELOCITY = 3  # as a share of the limit
JOINT_ACCELERATION = 6  # as a share of the limit: the previous action, as executed
BALL_OFFSET = 9  # from the cup's floor (m)
BALL_VELOCITY = 12  # relative to the cup (m/s)
STRING_LENGTH = 15  # as measured (m)
STATE_SIZE = 16  # the above is the planner's state; the rest helps networks

TIME = 16  # s
AIM = 17  # two places: where free flight would meet the rim's height, squashed to (-1, 1)
FALL_TIME = 19  # s until then
IN_CUP = 20  # 1 once the tracker expects the ball in the cup
OBSERVATION_SIZE = 21

AIM_SCALE = 0.1  # m at which the aim reads 0.71
OBSERVATION_BOUND = 50.0  # no entry comes near it
LEAST_SPREAD = 0.05  # so that a normaliser does not blow up an entry that barely varies
