"""The on-policy methods against hand-worked values and PyTorch's distributions, and on toys."""

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import distributions

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.methods.on_policy.method import ActorBatch
from rl_robot.methods.on_policy.rollout import Rollout, advantages_of
from rl_robot.methods.on_policy.trpo import conjugate_gradient
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.distributions import Categorical, Gaussian
from rl_robot.methods.parts.moments import Moments
from rl_robot.policies.policy_file import read_policy, save_policy
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Episode
from rl_robot.runtime.actor import Actor, Job
from rl_robot.runtime.evaluator import evaluate
from rl_robot.runtime.local import LocalActors
from rl_robot.runtime.trainer import Trainer

METHODS = "reinforce", "a2c", "trpo", "ppo"
DISCRETE, CONTINUOUS = "env=PickTheCue-v0", "env=MatchTheCue-v0"
SEEDS = st.integers(0, 2**32)


class Cue(gymnasium.Env):
    """Shows a sign, far from unit scale, and after `wait` blank steps pays 1 for repeating it."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, actions, wait=0):
        self.action_space, self.wait = actions, wait

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.left = self.np_random.choice([-1, 1]), self.wait
        return np.array([500 + 100 * self.sign, self.left]), {}

    def step(self, action):
        self.left -= 1
        answer = 2 * action - 1 if isinstance(action, int) else action[0]
        is_over = self.left < 0
        return np.array([500, self.left]), is_over * answer * self.sign, is_over, False, {}


@pytest.fixture(scope="module", autouse=True)
def cue_tasks():
    spaces = {
        "PickTheCue-v0": gymnasium.spaces.Discrete(2),
        "MatchTheCue-v0": gymnasium.spaces.Box(-1, 1, (2,)),
    }
    for name, actions in spaces.items():
        gymnasium.register(name, Cue, max_episode_steps=3, kwargs={"actions": actions})
    yield
    for name in spaces:
        del gymnasium.registry[name]


def trainer_of(method, *assignments):
    settings = load_settings([], [f"method={method}", *assignments])
    problem, replay = make_problem(settings), make_replay(settings)
    actors = LocalActors(settings, problem, replay)
    return Trainer(settings, problem, actors, replay)


def score_after(steps, method, *assignments):
    short = f"training.steps={steps}", "training.round_steps=40", "training.evaluation_episodes=1"
    trainer = trainer_of(method, *short, *assignments)
    list(trainer.run())
    return evaluate(trainer.method.policy(), trainer.problem, 20, 0).mean_return


def draw(seed, *shape):
    return as_tensor(np.random.default_rng(seed).normal(size=shape))


def batch_for(method, count=64):
    seen = draw(0, count, 2)
    drawn = draw(1, count, 2)
    if method.problem.action_count:
        drawn = torch.eye(2)[drawn.argmax(1)]
    before = method.learner.distribution(seen).log_probability(drawn).detach()
    return ActorBatch(seen, drawn, before, draw(2, count) + seen[:, 0] * drawn[:, 0])


@given(SEEDS)
def test_distributions_agree_with_pytorchs(seed):
    first, second, third, fourth, drawn = draw(seed, 5, 4, 3)
    one_hot = torch.eye(3)[drawn.argmax(1)]
    cases = [
        (
            [Categorical(each.log_softmax(1)) for each in (first, second)],
            [distributions.OneHotCategorical(logits=each) for each in (first, second)],
            one_hot,
        ),
        (
            [Gaussian(first, second), Gaussian(third, fourth)],
            [
                distributions.Independent(distributions.Normal(mean, log_std.exp()), 1)
                for mean, log_std in ((first, second), (third, fourth))
            ],
            drawn,
        ),
    ]
    for (ours, other), (theirs, their_other), sample in cases:
        torch.testing.assert_close(
            (ours.log_probability(sample), ours.entropy(), ours.kl_divergence(other)),
            (
                theirs.log_prob(sample),
                theirs.entropy(),
                distributions.kl_divergence(theirs, their_other),
            ),
            rtol=1e-4,
            atol=1e-4,
        )


@given(SEEDS, st.floats(0, 1))
def test_advantages_are_discounted_sums_of_errors(seed, decay):
    errors = np.random.default_rng(seed).normal(size=6)
    wanted = [errors[step:] @ decay ** np.arange(6 - step) for step in range(6)]
    assert advantages_of(errors, np.full(6, decay), np.ones(6)) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "likelier", "wanted"),
    [
        # Every value is 4. The errors are 1 + 2 - 4, then 3 + 2 - 4 (time-out) or 3 - 4 (the end).
        ("reinforce", 1, [-1 + 0.5, 1, -1 - 0.5, -1]),
        ("a2c", 1, [-1 + 0.45, 1, -1 - 0.45, -1]),
        ("a2c", 2, [-1 + 0.45, 1, -1 - 0.45, -1]),
        ("a2c", 0.5, [(-1 + 0.45 / 2) / 2, 0.5, (-1 - 0.45 / 2) / 2, -0.5]),
    ],
)
def test_time_outs_bootstrap_and_stale_actions_count_for_less(name, likelier, wanted):
    method = trainer_of(name, DISCRETE).method
    method.learner.critic.layer(-1)[0, -1] = 4
    steps = np.zeros((3, 2), "f"), np.zeros((2, 1), "f"), np.array([1.0, 3.0])
    episodes = [Episode(*steps, is_terminated=each) for each in (False, True)]
    rollout = Rollout.join(
        [method.learner.rollout(each, method.policy(), 0.5) for each in episodes]
    )
    advantages, returns = method.estimate(rollout, rollout.log_probabilities + np.log(likelier))
    assert advantages == pytest.approx(wanted, abs=1e-6)
    assert returns == pytest.approx(advantages + 4)


@pytest.mark.parametrize(
    ("name", "gains"),
    [("a2c", [2, -2, 0.5, -1]), ("trpo", [2, -2, 0.5, -1]), ("ppo", [1.2, -2, 0.5, -1.6])],
)
def test_objectives_agree_with_hand_worked_values(name, gains):
    method = trainer_of(name, DISCRETE, "on_policy.entropy_weight=0.1").method
    method.learner.actor.flat.zero_()  # so each of the two actions has the chance 0.5
    before = torch.tensor([0.25, 0.25, 1, 1]).log()
    batch = ActorBatch(
        torch.zeros(4, 2), torch.eye(2)[[0, 1, 0, 1]], before, torch.tensor([1.0, -1, 1, -2])
    )
    assert method.objective(batch).item() == pytest.approx(np.mean(gains) + 0.1 * np.log(2))


@pytest.mark.parametrize("task", [DISCRETE, CONTINUOUS])
@pytest.mark.parametrize("memory", [1, 3])
def test_new_scales_change_no_output_and_the_learner_agrees_with_the_actor(task, memory):
    trainer = trainer_of("ppo", task, f"learner.memory_steps={memory}", "gym.arguments.wait=2")
    method, learner = trainer.method, trainer.method.learner
    policy, exploration = method.explore()
    actor = Actor(trainer.problem.make_environment())
    episodes = [actor.run(Job(policy, [], exploration), seed) for seed in range(8)]
    first = Rollout.join([learner.rollout(each, policy, 0.9) for each in episodes])
    learner.update_normaliser(first.observations)
    method.update(first)
    rollout = Rollout.join([learner.rollout(each, method.policy(), 0.9) for each in episodes])
    values = learner.values(rollout.observations)
    learner.update_normaliser(3 * rollout.observations)
    learner._rescale_values(np.array([5.0, 20.0]))
    now = learner.distribution(learner.features(rollout.observations))
    log_probabilities = as_array(now.log_probability(as_tensor(rollout.drawn)))
    assert log_probabilities == pytest.approx(rollout.log_probabilities, abs=1e-4)
    assert learner.values(rollout.observations) == pytest.approx(values, abs=1e-4)


@given(SEEDS, st.integers(1, 19))
def test_moments_in_parts_are_those_of_the_whole(seed, cut):
    rows, moments = np.random.default_rng(seed).normal(5, 3, (20, 2)), Moments(2, 0.0)
    for part in np.split(rows, [cut]):
        moments.add(part)
    assert np.allclose([moments.mean, moments.std], [rows.mean(0), rows.std(0)])


def test_the_fisher_product_is_that_of_the_scores_covariance():
    method = trainer_of("trpo", DISCRETE).method
    actor, seen = method.learner.actor, draw(0, 5, 2)
    actor.flat.copy_(0.2 * draw(1, *actor.flat.shape))
    vector, wanted = draw(2, *actor.flat.shape), 0
    for log_chance in method.learner.distribution(seen).logits.ravel():
        (score,) = torch.autograd.grad(log_chance, actor.weights, retain_graph=True)
        wanted += log_chance.detach().exp() * score * (score * vector).sum() / len(seen)
    torch.testing.assert_close(method.fisher(seen)(vector), wanted, rtol=1e-3, atol=1e-4)


@given(SEEDS)
def test_conjugate_gradients_solve_a_linear_system(seed):
    root, wanted = draw(seed, 4, 4), draw(seed + 1, 4)
    matrix = root @ root.T + torch.eye(4)
    solution = conjugate_gradient(matrix.mv, wanted)
    torch.testing.assert_close(solution, torch.linalg.solve(matrix, wanted), rtol=0, atol=1e-3)


@pytest.mark.parametrize("task", [DISCRETE, CONTINUOUS])
@pytest.mark.parametrize("bound", [0.001, 0.02, 0.2])
def test_trpo_gains_and_uses_its_trust_region_without_leaving_it(task, bound):
    method = trainer_of("trpo", task, f"on_policy.largest_divergence={bound}").method
    batch = batch_for(method)
    before, gain = method.learner.distribution(batch.features), method.objective(batch)
    method.improve(batch)
    assert (
        bound / 4
        < before.kl_divergence(method.learner.distribution(batch.features)).mean()
        <= bound
    )
    assert method.objective(batch) > gain


def test_trpo_stays_where_there_is_nothing_to_gain():
    method = trainer_of("trpo", CONTINUOUS).method
    start = method.learner.actor.flat.clone()
    method.improve(batch_for(method)._replace(advantages=torch.zeros(64)))
    assert torch.equal(method.learner.actor.flat, start)


@pytest.mark.parametrize("task", [DISCRETE, CONTINUOUS])
@pytest.mark.parametrize("name", METHODS)
def test_each_method_learns_to_repeat_a_cue(name, task):
    assert score_after(1200, name, task) > 0.7


def test_a3c_learns_from_single_episodes_of_an_older_policy():
    a3c = "on_policy.asynchronous=true", "training.overlap=true", "on_policy.critic_epochs=1"
    assert score_after(1200, "a2c", DISCRETE, *a3c) == 1


def test_only_a_memory_recalls_the_cue():
    task = DISCRETE, "gym.arguments.wait=1"
    assert score_after(1200, "ppo", *task, "learner.memory_steps=2") == 1
    assert score_after(1200, "ppo", *task) < 0.6


@pytest.mark.parametrize(
    "assignment", ["learner.exploration=pink", "learner.noise_correlation=0.5"]
)
def test_coloured_noise_is_refused_for_discrete_actions(assignment):
    with pytest.raises(InputError, match=assignment.replace("=", ": ") + " does not go with ppo"):
        trainer_of("ppo", DISCRETE, assignment)


@pytest.mark.parametrize("name", METHODS)
def test_each_method_gives_a_ball_in_cup_policy_that_loads(name, tmp_path):
    trainer = trainer_of(name, "training.attempts=2", "training.evaluation_episodes=1")
    first = trainer.method.policy()
    list(trainer.run())
    policy = trainer.method.policy()
    save_policy(tmp_path / "policy", policy, trainer.problem, trainer.settings)
    loaded = read_policy(tmp_path / "policy").policy
    assert not np.array_equal(policy.parameters, first.parameters)
    assert np.array_equal(loaded.act(policy.mean), policy.act(policy.mean))
