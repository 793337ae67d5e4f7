"""Ball-in-cup's engineered rewards."""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import dot, load
from rl_robot.tasks import hooks
from rl_robot.tasks.ball_in_cup.observation import AIM, BALL_OFFSET, BALL_VELOCITY, IN_CUP
from rl_robot.tasks.physics import GRAVITY, cylindrical

KOBER_PETERS_ALPHA = 100.0  # 1/m²
# A ball that leaves its circle to fall through the centre has the energy of 0.87 lengths above it.
ENOUGH_ENERGY = 1.87  # string lengths above the lowest point

OVERHEAD_HEIGHT, OVERHEAD_RADIUS = 0.5, 0.2  # of a place over the cup, in string lengths
OVERHEAD_WEIGHT = 4.0  # from 0 to 1: how near the ball came to that place
MOUTH_WEIGHT = 4.0  # likewise, to the rim's centre from above
STRAYING_WEIGHT = 0.5  # the largest mean square of the driven joints' offsets from home (rad²)


def reward(rig: Record, observation: Array, miss: float, success: bool, memory: Array) -> float:
    """Unlike the other terms, `approach` ranks swings that miss by far."""
    kober_peters = _gain(memory, 0, math.exp(-KOBER_PETERS_ALPHA * miss**2))
    approach = _gain(memory, 1, hooks.potential(rig, observation))
    catch = rig.reward.catch if success else 0.0
    return float(rig.reward.kober_peters * kober_peters + rig.reward.approach * approach + catch)


def potential(rig: Record, observation: Array) -> float:
    """From 0 for a hanging ball to 1 in the cup: half for energy, half for a well aimed flight."""
    if observation[IN_CUP]:
        return 1.0
    length = rig.string_length
    height = observation[BALL_OFFSET + 2] + length
    x, y, rise = observation[BALL_VELOCITY : BALL_VELOCITY + 3]
    energy = (height + (x * x + y * y + rise * rise) / (2 * GRAVITY)) / (ENOUGH_ENERGY * length)
    apex = (height + max(rise, 0.0) ** 2 / (2 * GRAVITY)) / (length + rig.cup_depth)
    aim = 1 - math.hypot(observation[AIM], observation[AIM + 1])
    return float((min(energy, 1.0) + min(apex, 1.0) ** 4 * aim) / 2)


def guidance(rig: Record, referee: Record, observation: Array, miss: float, memory: Array) -> float:
    """On the return alone, a search settles on whirling the ball.

    And a ball that touches the rim earns less than one that misses, as nothing bounces.
    """
    length, offsets = rig.string_length, load(observation)
    radius, height = cylindrical(load(referee.offset), load(referee.opening))
    above = height - rig.cup_depth
    from_centre = math.sqrt(radius**2 + (above - OVERHEAD_HEIGHT * length) ** 2)
    from_overhead = max(from_centre - OVERHEAD_RADIUS * length, 0.0)
    from_mouth = min(miss, math.sqrt(radius**2 + above**2)) if above > 0 else miss
    return (
        OVERHEAD_WEIGHT * _gain(memory, 0, 1 - from_overhead / (2 * length))
        + MOUTH_WEIGHT * _gain(memory, 1, 1 - from_mouth / (2 * length))
        - STRAYING_WEIGHT * _gain(memory, 2, dot(offsets, offsets) / 3)
    )


@helper
def _gain(bests: Array, index: int, score: float) -> float:
    """What a step adds to the episode's best score, so that repeating earns nothing."""
    gain = max(score - bests[index], 0.0)
    bests[index] += gain
    return float(gain)
