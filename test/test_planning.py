import numpy as np
import pytest
from conftest import SIX_JOINTS, make_rig

from rl_robot.core.errors import LearningError
from rl_robot.methods.guided.teacher import REPLAN_ITERATIONS, episodes_of
from rl_robot.planning.ilqr import Plan
from rl_robot.planning.model import roll_out
from rl_robot.planning.planner import PlanTable, plan_motion, replan
from rl_robot.planning.riccati import solve_gains
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.simulation.environment import ArmEnv


@pytest.fixture(scope="module")
def plan(rig):
    return plan_motion(rig, 2, np.random.default_rng(0))[0]


def play(environment, plan, seed):
    table = PlanTable(environment.rig, [plan], [0])
    observations, rewards = [environment.reset(seed=seed)[0]], []
    for step in range(200):
        action = table.act(step, slice(1), observations[-1][None])[0]
        observation, reward, terminated, _, info = environment.step(action)
        observations.append(observation)
        rewards.append(reward)
        if terminated:
            break
    return np.array(observations), rewards, info["is_success"]


def test_gains_solve_a_linear_quadratic_problem():
    """Against least squares over all actions at once."""
    random, steps = np.random.default_rng(0), 5
    dynamics, costs = random.normal(size=(steps, 3, 5)), random.normal(size=(steps, 4, 6))
    final, start = random.normal(size=(3, 4)), random.normal(size=3)

    def residuals(actions):
        state, parts = start, []
        for step, action in enumerate(actions.reshape(steps, 2)):
            parts.append(costs[step] @ [*action, *state, 1])
            state = dynamics[step] @ [*action, *state]
        return np.concatenate([*parts, final @ [*state, 1]])

    at_zero = residuals(np.zeros(2 * steps))
    jacobian = np.transpose([residuals(unit) - at_zero for unit in np.eye(2 * steps)])
    best = np.linalg.lstsq(jacobian, -at_zero, rcond=None)[0]

    linearised, gains, value = np.zeros((steps, 8, 6)), np.empty((steps, 2, 4)), final.T @ final
    linearised[:, :3, :5], linearised[:, 3, 5], linearised[:, 4:] = dynamics, 1, costs
    solve_gains(
        linearised,
        value,
        0.0,
        gains,
        np.empty((len(gains), 2, 2)),
        np.empty((4, 6)),
        np.empty((6, 6)),
    )
    np.testing.assert_allclose(gains[0] @ [*start, 1], best[:2], atol=1e-8)
    assert [*start, 1] @ value @ [*start, 1] == pytest.approx(np.square(residuals(best)).sum())


def test_the_model_agrees_with_pybullet(rig, plan):
    with ArmEnv(rig) as environment:
        observations, rewards, is_caught = play(environment, plan, seed=3)
        conditions = np.array([environment.conditions])
    rollouts = roll_out(rig, conditions, PlanTable(rig, [plan], [0]).act)
    (episode,), swing = episodes_of(rig, rollouts, 1), len(plan.actions) - 2
    assert is_caught
    assert episode.is_success
    np.testing.assert_allclose(
        episode.observations[:swing, : rig.state_size],
        observations[:swing, : rig.state_size],
        atol=0.05,
    )
    np.testing.assert_allclose(
        episode.observations[:swing, 9:12], observations[:swing, 9:12], atol=0.004
    )
    assert episode.rewards.sum() == pytest.approx(sum(rewards), abs=0.03)


def test_feedback_is_what_makes_the_catch_reliable(rig, plan):
    conditions = draw_conditions(rig, np.random.default_rng(1), 300)
    closed, blind = (
        roll_out(rig, conditions, PlanTable(rig, [each], [0]).act).is_success.mean()
        for each in (plan, Plan.open_loop(plan.actions, rig.state_size))
    )
    assert closed > 0.98
    assert blind < 0.5


def test_replanning_recovers_where_the_old_feedback_does_not(plan):
    rig = make_rig("rig.string_length=0.55")
    conditions = draw_conditions(rig, np.random.default_rng(2), 64)
    old = PlanTable(rig, [plan], [0])
    before = roll_out(rig, conditions, old.act)
    plans = replan(rig, [plan.from_step(10)] * 64, before.observations[10], REPLAN_ITERATIONS)
    new = PlanTable(rig, plans, [10] * 64)
    after = roll_out(
        rig, conditions, lambda step, *rest: (old if step < 10 else new).act(step, *rest)
    )
    end = len(plan.actions) - 3
    aims = [
        np.median(np.abs(each.observations[end, :, rig.entries["aim"]])) for each in (before, after)
    ]
    assert after.is_success.mean() > before.is_success.mean()
    assert aims[1] < aims[0]


def test_it_finds_a_swing_for_another_arm():
    rig = make_rig("rig.string_length=0.35", files=[SIX_JOINTS])
    plan, _ = plan_motion(rig, 2, np.random.default_rng(0))
    with ArmEnv(rig) as environment:
        assert sum(play(environment, plan, seed)[2] for seed in range(10)) >= 9


def test_it_says_when_the_rig_is_too_weak():
    with pytest.raises(LearningError, match="no motion"):
        plan_motion(make_rig(f"rig.arm.max_velocity={[0.2] * 7}"), 1, np.random.default_rng(0))


def test_the_arm_comes_to_rest_after_its_one_motion(rig, plan):
    half = plan.until_step(len(plan.actions) // 2)
    conditions = draw_conditions(rig, np.random.default_rng(0), 8)
    tried = roll_out(rig, conditions, PlanTable(rig, [half], [0]).act)
    speeds = np.abs(tried.observations[..., rig.entries["joint_velocity"]]).max(axis=2)
    lasting = tried.lengths == rig.episode_steps
    assert speeds[len(half.actions), lasting].min() > 0.1
    assert speeds[len(half.actions) + 40, lasting].max() < 0.01
