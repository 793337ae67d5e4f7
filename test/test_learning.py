import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rl_robot.methods.actor_critic.refinement import AnchoredTd3
from rl_robot.methods.actor_critic.sac import Sac
from rl_robot.methods.actor_critic.td3 import Td3
from rl_robot.methods.imitation.regression import HUBER_WIDTH, huber_gradient
from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import split_layers
from rl_robot.replay.buffer import ReplayBuffer
from rl_robot.replay.experience import Batch, Episode
from rl_robot.runtime.actor import Actor, Job


def learner_of(kind, **settings):
    return kind(4, 2, LearnerSettings(**settings), np.random.default_rng(0))


def counting_episode(rewards, is_terminated, first=0):
    """Each observation is its own step number."""
    steps = np.arange(first, first + len(rewards) + 1, dtype=np.float32)[:, None]
    return Episode(steps, -steps[:-1], np.array(rewards, np.float32), is_terminated)


@given(
    st.lists(st.floats(-5, 5, width=32), min_size=1, max_size=12), st.integers(1, 15), st.booleans()
)
def test_replay_gives_n_step_returns(rewards, horizon, is_terminated):
    replay = ReplayBuffer(100, horizon, 0.9, np.random.default_rng(0))
    replay.add([counting_episode(rewards, is_terminated)])
    for observation, action, total, discount, following in zip(*replay.sample(40)[:5], strict=True):
        start = int(observation[0])
        summed = rewards[start : start + horizon]
        assert (action[0], following[0]) == (-start, start + len(summed))
        assert total == pytest.approx(sum(0.9**n * each for n, each in enumerate(summed)), abs=1e-4)
        has_no_future = is_terminated and following[0] == len(rewards)
        assert discount == pytest.approx(0 if has_no_future else 0.9 ** len(summed))


def test_a_full_replay_forgets_the_oldest():
    replay = ReplayBuffer(10, 1, 0.9, np.random.default_rng(0))
    replay.add([counting_episode([0] * 7, False, first) for first in (0, 7, 14)])
    assert set(replay.sample(500).observations[:, 0]) == set(range(11, 21))


def test_adam_matches_pytorch():
    values = torch.linspace(-1, 1, 5)
    theirs = values.clone().requires_grad_()
    ours, peer = Adam(values.numpy()), torch.optim.Adam([theirs], 0.01)
    for gradient in torch.randn(50, 5, generator=torch.Generator().manual_seed(0)):
        ours.step(values.numpy(), gradient.numpy(), 0.01)
        theirs.grad = gradient
        peer.step()
    torch.testing.assert_close(values, theirs.detach())


def test_a_networks_gradient_matches_finite_differences():
    flat = Mlp.initialise([3, 8, 8, 2], 2, np.random.default_rng(0)).flat.double()
    network, inputs = Mlp([3, 8, 8, 2], flat, normalised=True), torch.eye(3).double()
    gradient, direction = network.gradient(network(inputs).sum()), flat.roll(1)
    ahead, behind = (
        Mlp(network.sizes, flat + size * direction, normalised=True)(inputs).sum()
        for size in (1e-7, -1e-7)
    )
    assert (gradient * direction).sum().item() == pytest.approx((ahead - behind).item() / 2e-7)


@pytest.mark.parametrize("kind", [Td3, Sac])
def test_the_exported_policy_matches_pytorch(kind):
    learner = learner_of(kind)
    observations = np.random.default_rng(1).normal(3, 2, (50, 4)).astype(np.float32)
    learner.fit_normaliser(observations, 0.05)
    expected = learner.actor(learner.normalise(observations))[0, :, :2].tanh().detach()
    np.testing.assert_allclose(learner.policy().act(observations), expected, atol=1e-6)
    np.testing.assert_allclose(learner.policy().act(observations[7]), expected[7], atol=1e-6)
    assert np.isnan(learner.policy().act(np.full(4, np.nan))).all()  # so that the arm brakes


def test_the_imitation_gradient_matches_pytorch():
    learner, random = learner_of(Td3), np.random.default_rng(0)
    inputs, wanted = (random.uniform(-0.3, 0.3, (16, size)).astype(np.float32) for size in (4, 2))
    actions = learner.actor(torch.tensor(inputs))[0].tanh()
    loss = torch.nn.functional.smooth_l1_loss(actions, torch.tensor(wanted), beta=HUBER_WIDTH)
    policy = learner.policy()
    gradient = np.empty_like(policy.parameters)
    huber_gradient(policy.layers(), inputs, wanted, split_layers(policy.sizes, gradient))
    np.testing.assert_allclose(gradient, learner.actor.gradient(loss)[0], atol=1e-6)


def test_td3_bootstraps_from_the_smaller_target_critic():
    learner = learner_of(Td3)
    learner.target_critics.flat.zero_()
    learner.target_critics.flat[:, -1] = torch.tensor([7.0, 3.0])
    seen = np.zeros((2, 4))
    batch = Batch(seen, np.zeros((2, 2)), np.array([1.0, 2.0]), np.array([0.5, 0.0]), seen)
    learner.critics.flat.zero_()
    assert learner.critic_losses(torch.zeros(2, 4), batch).tolist() == [[2.5**2, 2.0**2]] * 2


def test_sacs_log_probabilities_match_pytorchs_distributions():
    learner, observations = learner_of(Sac), torch.eye(4)
    actions, log_probabilities = learner.penalised_actions(observations)
    mean, log_std = learner.actor(observations)[0].chunk(2, dim=1)
    squashed = torch.distributions.TransformedDistribution(
        torch.distributions.Normal(mean, log_std.exp()), [torch.distributions.TanhTransform()]
    )
    torch.testing.assert_close(
        log_probabilities, squashed.log_prob(actions).sum(1), atol=1e-4, rtol=0
    )


def test_the_anchor_adds_the_mean_square_distance():
    learner, observations = learner_of(AnchoredTd3, anchor_weight=2), torch.eye(4)
    actions = learner.actor(observations)[0].tanh()
    value = learner.values(observations, actions).mean().item()
    batch = Batch(None, actions.detach().numpy() + 0.5, None, None, None)
    assert learner.actor_loss(observations, batch).item() == pytest.approx(0.5 - value)


def test_noise_has_its_size_and_correlation():
    policy, still = learner_of(Td3).policy(), np.zeros(4)
    act = Exploration("gaussian", 0.1, 0.8).start(policy, np.random.default_rng(0), [])
    noise = np.array([act(still)[0] for _ in range(10_000)])
    assert noise.std() == pytest.approx(0.1, rel=0.06)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.8, abs=0.02)


class Slide(gymnasium.Env):
    """Reach the origin in five steps. Only the last pays, so the critic must carry it back."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([*self.np_random.uniform(-1, 1, 2), 0, 0])
        return self.state, {}

    def step(self, action):
        self.state = self.state + np.array([*(0.3 * action), 1, 0])
        is_over = self.state[2] == 5
        return self.state, -np.linalg.norm(self.state[:2]) * is_over, is_over, False, {}


@pytest.mark.parametrize("kind", [Td3, Sac])
def test_learns_a_task_with_a_delayed_reward(kind):
    learner = learner_of(kind, critic_layers=[64, 64], actor_learning_rate=1e-3)
    actor, replay = Actor(Slide()), ReplayBuffer(10_000, 1, 0.99, np.random.default_rng(0))
    for seed in range(600):
        exploration = learner.exploration() if seed > 100 else Exploration("uniform")
        replay.add([actor.run(Job(learner.policy(), [], exploration), seed)])
        for _ in range(4 * (seed > 100)):
            learner.update(replay.sample(128))
    returns = [
        actor.run(Job(learner.policy(), []), 1000 + seed).rewards.sum() for seed in range(50)
    ]
    assert np.mean(returns) > -0.15  # standing still gives -0.77


@given(st.lists(st.integers(1, 20), min_size=2, max_size=5), st.integers(1, 3), st.booleans())
def test_the_fused_network_matches_pytorchs_layers(sizes, members, normalised):
    sizes = [size + 2 for size in sizes]  # normalising fewer units is ill-conditioned
    network = Mlp.initialise(sizes, members, np.random.default_rng(0), normalised=normalised)
    inputs = torch.randn(7, sizes[0], generator=torch.Generator().manual_seed(0)).requires_grad_()
    results = []
    for outputs in (network(inputs), network.layer_by_layer(inputs, network.weights)):
        gradients = torch.autograd.grad(outputs.square().sum(), [inputs, network.weights])
        results.append([outputs, *gradients])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
