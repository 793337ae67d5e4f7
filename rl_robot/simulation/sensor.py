"""The simulated ball sensor: with its own rate, noise, dropouts and delay."""

import math

import numpy as np

from rl_robot.core.compiled import Record, helper, layout
from rl_robot.core.vectors import Vector, along, load, store, subtract

QUEUE = 64  # sightings on their way; covers the longest delay at the highest rate

SENSOR = layout(
    random=np.uint64,
    delay=float,
    next_stamp=float,
    ball=(float, 3),  # when last exposed
    taken=int,
    delivered=int,
    stamps=(float, QUEUE),  # a ring, as is the next
    sightings=(float, (QUEUE, 3)),
)


@helper
def start_sensor(sensor: Record, rig: Record, ball: Vector, delay: float, seed: int) -> None:
    sensor.random, sensor.delay, sensor.taken, sensor.delivered = seed, delay, 0, 0
    sensor.next_stamp = _uniform(sensor) * rig.sighting_period
    store(sensor.ball, ball)


@helper
def expose(
    sensor: Record, rig: Record, time: float, step: float, ball: Vector, is_hidden: bool
) -> None:
    """Take the sightings that fall in the physics step that ends at `time`."""
    while sensor.next_stamp <= time:
        if not is_hidden and _uniform(sensor) >= rig.dropout:
            seen = along(ball, subtract(load(sensor.ball), ball), (time - sensor.next_stamp) / step)
            x, y = _normal_pair(sensor)
            noise = x, y, _normal_pair(sensor)[0]
            store(sensor.sightings[sensor.taken % QUEUE], along(seen, noise, rig.sighting_noise))
            sensor.stamps[sensor.taken % QUEUE] = sensor.next_stamp
            sensor.taken += 1
        sensor.next_stamp += rig.sighting_period
    store(sensor.ball, ball)


@helper
def has_arrival(sensor: Record, now: float) -> bool:
    is_waiting = sensor.delivered < sensor.taken
    return bool(is_waiting and sensor.stamps[sensor.delivered % QUEUE] + sensor.delay <= now)


@helper
def take_arrival(sensor: Record) -> tuple[float, Vector]:
    """The stamp and position of the oldest sighting on its way."""
    slot = sensor.delivered % QUEUE
    sensor.delivered += 1
    return sensor.stamps[slot], load(sensor.sightings[slot])


@helper
def _uniform(sensor: Record) -> float:
    """SplitMix64. Each episode owns its stream, so threads cannot change a result."""
    sensor.random += np.uint64(0x9E3779B97F4A7C15)
    bits = sensor.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@helper
def _normal_pair(sensor: Record) -> tuple[float, float]:
    """Marsaglia's polar method."""
    while True:
        x, y = 2 * _uniform(sensor) - 1, 2 * _uniform(sensor) - 1
        square = x * x + y * y
        if 0.0 < square < 1.0:
            factor = math.sqrt(-2 * math.log(square) / square)
            return x * factor, y * factor
