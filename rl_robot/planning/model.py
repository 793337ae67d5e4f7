"""The compiled model: many whole episodes at once, with the real tracker and limiter."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, map_on_cores
from rl_robot.core.vectors import load, store, subtract
from rl_robot.robots.servo import advance_servo
from rl_robot.robots.workspace import distance_to_arm
from rl_robot.simulation.attempt import attempt_layout, is_timed_out, sense, start_attempt, witness
from rl_robot.tasks import hooks
from rl_robot.tasks.controller import act, place_tool
from rl_robot.tasks.layouts import Layouts
from rl_robot.tasks.physics import Tool, between, cylindrical
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tracker import carry

SUBSTEPS = 4
GROUP = 64  # episodes that a core steps together; their state fits its cache

# (step, which episodes of the batch, their observations) -> their actions
Behaviour = Callable[[int, slice, Array], Array]


@functools.cache
def world_layout(layouts: Layouts) -> np.dtype[Any]:
    return layout(
        attempt=attempt_layout(layouts),
        tool_velocity=(float, 3),
        is_terminated=bool,
        is_over=bool,  # by that, or by a time-out
        is_success=bool,
    )


@dataclass(frozen=True)
class Rollouts:
    """A batch of episodes. Entries past an episode's length mean nothing."""

    observations: Array  # (steps + 1, episodes, observation size)
    actions: Array  # (steps, episodes, action size)
    misses: Array  # (steps, episodes), as the referee gives them
    is_acting: Array  # (steps, episodes): it was running, and the controller was not idle
    lengths: Array  # (episodes,)
    is_terminated: Array  # (episodes,), false for a time-out
    is_success: Array  # (episodes,)


def roll_out(
    rig: Rig, conditions: Array, behaviour: Behaviour, steps: int = 0, *, is_whole: bool = False
) -> Rollouts:
    """Run one episode for each of `conditions`, on every core, for at most `steps` if given.

    A task's one plan begins as the ball is seen to leave. So do its episodes, unless `is_whole`.
    """
    count, steps = len(conditions), steps or rig.episode_steps
    worlds = np.zeros(count, world_layout(rig.layouts))
    observations = np.zeros((steps + 1, count, rig.observation_size), np.float32)
    actions = np.zeros((steps, count, rig.action_size), np.float32)
    misses, is_acting = np.full((steps, count), np.inf), np.zeros((steps, count), bool)
    skipped = np.zeros(count, int)

    def run(first: int) -> None:
        group = slice(first, first + GROUP)
        members = worlds[group]
        start_worlds(members, rig.record, conditions[group], observations[0, group])
        if rig.task.plans_once and not is_whole:
            skipped[group] = _skip_wait(members, rig, observations[0, group])
        for step in range(steps):
            actions[step, group] = behaviour(step, group, observations[step, group])
            outputs = observations[step + 1, group], misses[step, group], is_acting[step, group]
            if _step_worlds(members, rig.record, actions[step, group], *outputs) == 0:
                break

    map_on_cores(run, range(0, count, GROUP))
    endings = worlds["attempt"]["steps"] - skipped, worlds["is_terminated"], worlds["is_success"]
    return Rollouts(observations, actions, misses, is_acting, *map(np.copy, endings))


def _skip_wait(worlds: Array, rig: Rig, observations: Array) -> Array:
    """Step each world until its controller first acts. Returns the steps that each has taken."""
    is_idle = worlds["attempt"]["controller"]["is_idle"]
    while count := len(chosen := np.flatnonzero(is_idle & ~worlds["is_over"])):
        part, seen = worlds[chosen], observations[chosen]
        actions = np.zeros((count, rig.action_size), np.float32)
        _step_worlds(part, rig.record, actions, seen, np.empty(count), np.empty(count, bool))
        worlds[chosen], observations[chosen] = part, seen
    return np.array(worlds["attempt"]["steps"])


@kernel
def start_worlds(worlds: Array, rig: Record, conditions: Array, observations: Array) -> None:
    """Begin an episode in each zeroed world, and write its first observation."""
    for index in range(len(worlds)):
        start_attempt(worlds[index].attempt, rig, conditions[index])
        sense(worlds[index].attempt, rig, observations[index])


@kernel
def _step_worlds(
    worlds: Array, rig: Record, actions: Array, observations: Array, misses: Array, is_acting: Array
) -> int:
    """Step every episode that is not over. Returns how many there were."""
    running = 0
    for index in range(len(worlds)):
        world = worlds[index]
        if not world.is_over:
            is_acting[index] = not world.attempt.controller.is_idle
            misses[index] = step_world(world, rig, actions[index], observations[index])
            running += 1
    return running


@helper
def step_world(world: Record, rig: Record, action: Array, observation: Array) -> float:
    """Take one control step, and write the next observation. Returns the step's miss."""
    attempt, pose, ball = world.attempt, world.attempt.measured, world.attempt.ball
    act(attempt.controller, rig, action)
    time, step = attempt.steps * rig.period, rig.period / SUBSTEPS
    start = tool = Tool(load(pose.tool), load(world.tool_velocity), load(pose.normal))
    advance_servo(attempt.servo, rig, attempt.controller.command, time + rig.period, rig.period)
    end = place_tool(rig, attempt.servo.output[:], pose)
    for substep in range(1, SUBSTEPS + 1):
        next_tool = between(start, end, rig.period, substep / SUBSTEPS)
        if ball.is_carried:
            carry(rig, ball, next_tool)
        elif not ball.is_waiting:
            hooks.advance(rig, ball, tool, next_tool, step)
        tool = next_tool
        witness(attempt, rig, time + substep * step, step, tool)

    is_lost = ball.is_lost or ball_room(rig, ball, pose) < 0.0 or ball.position[2] < rig.ball_radius
    world.is_success = attempt.referee.is_success and not is_lost
    world.is_terminated = attempt.referee.is_over or is_lost
    world.is_over = world.is_terminated or is_timed_out(attempt, rig)
    store(world.tool_velocity, end.velocity)
    attempt.steps += 1
    return sense(attempt, rig, observation)


@helper
def ball_room(rig: Record, ball: Record, pose: Record) -> float:
    """Between the ball and the arm (m). Capsules may reach over the tool, where no link is."""
    position = load(ball.position)
    radius, height = cylindrical(subtract(position, load(pose.tool)), load(pose.normal))
    if height > 0.0 and radius < rig.space.radii[rig.arm.joints + 2]:
        return math.inf
    return float(distance_to_arm(rig.arm, rig.space, pose, position) - rig.ball_radius)
