"""The cells that a task's observations fall into."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.methods.tabular.settings import TabularSettings
from rl_robot.policies.table import Grid
from rl_robot.problems.gym_problem import GymProblem
from rl_robot.problems.problem import Problem

MAX_PAIRS = 2_000_000  # of cells and choices
NO_BOUND = 1e6  # a range this wide stands for none
USUAL_REACH = 3.0  # either side of zero, of an entry without bounds
BALL_REACH = {"ball_offset": 0.5, "ball_velocity": 3.0}  # m from the tool, and m/s


def make_grid(problem: Problem, settings: TabularSettings, choices: int) -> Grid:
    size, rig = problem.observation_size, problem.rig
    usual = np.r_[tuple(rig.entries[name] for name in BALL_REACH)] if rig else range(size)
    entries = np.array(settings.entries or usual)
    if entries.max() >= size:
        raise InputError(f"tabular.entries: choose from 0 to {size - 1}.")
    bounds, bins = _bounds(problem)[entries], np.full(len(entries), settings.bins)
    if isinstance(problem, GymProblem) and problem.has_numbered_states:
        if settings.ranges:
            raise InputError("tabular.ranges does not go with discrete observations; leave it out.")
        ranges = bounds + np.array([-0.5, 0.5])
        bins = np.diff(ranges)[:, 0].astype(int)
    elif settings.ranges:
        ranges = np.array(settings.ranges)
        if len(ranges) != len(entries) or (np.diff(ranges) <= 0).any():
            raise InputError(f"tabular.ranges: give {len(entries)} pairs of low and higher.")
    else:
        is_telling = (np.diff(bounds) > 0) & (np.diff(bounds) < NO_BOUND)
        ranges = np.where(is_telling, bounds, [-USUAL_REACH, USUAL_REACH])
    grid = Grid(size, entries, ranges, bins)
    if grid.size * choices > MAX_PAIRS:
        raise InputError(
            f"tabular.bins: the table would pass {MAX_PAIRS:,} values. "
            "Take fewer bins, tabular.entries or learner.action_levels."
        )
    return grid


def _bounds(problem: Problem) -> Array:
    """(observation size, 2)."""
    if isinstance(problem, GymProblem):
        box = problem.observation_space
        return np.column_stack([box.low, box.high]).astype(float)
    reach = np.ones(problem.observation_size)
    assert problem.rig, "it is an arm task"
    for name, bound in BALL_REACH.items():
        reach[problem.rig.entries[name]] = bound
    return np.column_stack([-reach, reach])
