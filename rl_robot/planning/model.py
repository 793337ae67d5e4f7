"""The compiled model: many whole episodes at once, with the real tracker and limiter.

It knows no bounces. A ball that clears the rim stays in the cup, and any other touch is a miss.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, map_on_cores
from rl_robot.core.vectors import Vector, add, along, load, store, subtract
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.ball import advance_ball
from rl_robot.robots.kinematics import forward_kinematics, tool_velocity
from rl_robot.robots.servo import advance_servo
from rl_robot.robots.workspace import distance_to_arm
from rl_robot.simulation.attempt import ATTEMPT, sense, start_attempt, witness
from rl_robot.tasks.controller import act
from rl_robot.tasks.observation import OBSERVATION_SIZE
from rl_robot.tasks.referee import cylindrical, is_held
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tool_path import between

SUBSTEPS = 4
GROUP = 64  # episodes that a core steps together; their state fits its cache

WORLD = layout(
    attempt=ATTEMPT,
    ball=(float, 3),
    ball_velocity=(float, 3),
    tool_velocity=(float, 3),
    string_length=float,
    is_over=bool,
    is_caught=bool,
)

# (step, which episodes of the batch, their observations) -> their actions
Behaviour = Callable[[int, slice, Array], Array]


@dataclass(frozen=True)
class Rollouts:
    """A batch of episodes. Entries past an episode's length mean nothing."""

    observations: Array  # (steps + 1, episodes, OBSERVATION_SIZE)
    actions: Array  # (steps, episodes, ACTIONS)
    misses: Array  # (steps, episodes), as the referee gives them
    lengths: Array  # (episodes,)
    ended: Array  # (episodes,), false for a time-out
    caught: Array  # (episodes,)


def roll_out(rig: Rig, conditions: Array, behaviour: Behaviour) -> Rollouts:
    """Run one episode for each of `conditions`, on every core."""
    count, steps = len(conditions), rig.settings.episode_steps
    worlds = np.zeros(count, WORLD)
    observations = np.zeros((steps + 1, count, OBSERVATION_SIZE), np.float32)
    actions = np.zeros((steps, count, ACTIONS), np.float32)
    misses = np.full((steps, count), np.inf)

    def run(first: int) -> None:
        group = slice(first, first + GROUP)
        members = worlds[group]
        _start_worlds(members, rig.record, conditions[group], observations[0, group])
        for step in range(steps):
            actions[step, group] = behaviour(step, group, observations[step, group])
            outputs = observations[step + 1, group], misses[step, group]
            if _step_worlds(members, rig.record, actions[step, group], *outputs) == 0:
                break

    map_on_cores(run, range(0, count, GROUP))
    lengths = worlds["attempt"]["steps"].copy()
    ended, caught = worlds["is_over"].copy(), worlds["is_caught"].copy()
    return Rollouts(observations, actions, misses, lengths, ended, caught)


@kernel
def _start_worlds(worlds: Array, rig: Record, conditions: Array, observations: Array) -> None:
    for index in range(len(worlds)):
        start_world(worlds[index], rig, conditions[index], observations[index])


@kernel
def _step_worlds(
    worlds: Array, rig: Record, actions: Array, observations: Array, misses: Array
) -> int:
    """Step every episode that is not over. Returns how many there were."""
    running = 0
    for index in range(len(worlds)):
        world = worlds[index]
        if not world.is_over:
            misses[index] = step_world(world, rig, actions[index], observations[index])
            running += 1
    return running


@helper
def start_world(world: Record, rig: Record, drawn: Record, observation: Array) -> None:
    """Begin an episode in a zeroed world, and write its first observation."""
    start_attempt(world.attempt, rig, drawn)
    store(world.ball, add(load(world.attempt.measured.tool), load(drawn.ball_offset)))
    store(world.ball_velocity, load(drawn.ball_velocity))
    world.string_length = drawn.string_length
    sense(world.attempt, rig, observation)


@helper
def step_world(world: Record, rig: Record, action: Array, observation: Array) -> float:
    """Take one control step, and write the next observation. Returns the step's miss."""
    act(world.attempt.controller, rig, action)
    _advance(world, rig)
    return sense(world.attempt, rig, observation)


@helper
def _advance(world: Record, rig: Record) -> None:
    attempt, pose = world.attempt, world.attempt.measured
    start_time, step = attempt.steps * rig.period, rig.period / SUBSTEPS
    start, start_velocity = load(pose.tool), load(world.tool_velocity)
    advance_servo(
        attempt.servo, rig, attempt.controller.command, start_time + rig.period, rig.period
    )
    forward_kinematics(rig.arm, attempt.servo.output[0], pose)
    end, end_velocity = load(pose.tool), tool_velocity(rig.arm, pose, attempt.servo.output[1])

    cup, opening = start, load(pose.normal)
    ball, velocity = load(world.ball), load(world.ball_velocity)
    for substep in range(1, SUBSTEPS + 1):
        next_cup, carried = between(
            start, start_velocity, end, end_velocity, rig.period, substep / SUBSTEPS
        )
        if attempt.referee.came_through_opening:
            ball, velocity = along(next_cup, opening, rig.ball_radius), carried
        else:
            ball, velocity, _ = advance_ball(
                ball, velocity, cup, next_cup, carried, world.string_length, step, rig.ball_drag
            )
            world.is_over |= _touches_cup(rig, subtract(ball, next_cup), opening)
        cup = next_cup
        witness(attempt, rig, start_time + substep * step, step, ball, cup, opening)

    if not attempt.referee.came_through_opening:
        world.is_over |= distance_to_arm(rig.arm, rig.space, pose, ball) < rig.ball_radius
    world.is_caught = is_held(attempt.referee, rig)
    world.is_over |= world.is_caught
    store(world.ball, ball)
    store(world.ball_velocity, velocity)
    store(world.tool_velocity, end_velocity)
    attempt.steps += 1


@helper
def _touches_cup(rig: Record, offset: Vector, opening: Vector) -> bool:
    radius, height = cylindrical(offset, opening)
    beside = max(radius - rig.cup_radius - rig.cup_wall, 0.0)
    if height > 0.0:  # the wall is nearest, from outside or inside
        beside = max(beside, rig.cup_radius - radius)
    beyond = max(height - rig.cup_depth, -rig.cup_wall - height, 0.0)
    return bool(math.sqrt(beside**2 + beyond**2) < rig.ball_radius)
