"""Each off-policy technique against a hand-worked value or a peer, and all of them combined."""

import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.methods.actor_critic.sac import Sac
from rl_robot.methods.actor_critic.td3 import Td3
from rl_robot.methods.parts import device
from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.parts.disagreement import Disagreement
from rl_robot.methods.parts.explorer import Explorer
from rl_robot.methods.parts.heads import DistributionHead
from rl_robot.methods.parts.networks import Memory
from rl_robot.methods.q_learning.dqn import Dqn
from rl_robot.methods.registry import METHODS
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.exploration import Exploration, coloured_noise
from rl_robot.policies.kinds import KINDS
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import ReplayBuffer, make_replay
from rl_robot.replay.experience import Batch, Episode, with_history
from rl_robot.replay.priorities import SumTree
from rl_robot.runtime.local import LocalActors
from rl_robot.runtime.trainer import Trainer

CHOICES = np.arange(3, dtype=np.float32)[:, None]
SEEN = np.zeros((2, 4), np.float32)
# The first transition timed out, so it has a future. The second terminated.
BATCH = Batch(SEEN, CHOICES[:2], np.array([1.0, 2.0]), np.array([0.5, 0.0]), SEEN)


def random(seed=0):
    return np.random.default_rng(seed)


def dqn(**settings):
    return Dqn(4, 1, LearnerSettings(**{"critics": 1} | settings), random(), CHOICES)


def set_outputs(network, *outputs):
    """Whatever the input, each member then gives its row."""
    network.flat.zero_()
    network.layer(-1)[:, -1] = torch.tensor(outputs)


def losses(learner):
    return learner.critic_losses(torch.zeros(2, 4), BATCH)


@pytest.mark.parametrize(("double", "future"), [(False, 8.0), (True, 6.0)])
def test_q_targets(double, future):
    learner = dqn(double=double)
    set_outputs(learner.critics, [1.0, 5.0, 2.0])
    set_outputs(learner.target_critics, [8.0, 6.0, 7.0])
    assert losses(learner).tolist() == [[(1 + 0.5 * future - 1) ** 2, (5 - 2) ** 2]]


def test_the_residual_gradient_flows_through_the_target():
    gradients = []
    for is_residual in (False, True):
        learner = dqn(bellman_residual=is_residual)
        for network in (learner.critics, learner.target_critics):
            set_outputs(network, [1.0, 2.0, 6.0])
        gradients.append(learner.critics.gradient(losses(learner)[0, 0])[0, -3:].tolist())
    assert gradients == [[-6, 0, 0], [-6, 0, 3]]  # the error is 1 - (1 + 0.5 * 6)


def test_dueling_is_value_plus_centred_advantage():
    learner = dqn(dueling=True)
    set_outputs(learner.critics, [1.0, 2.0, 6.0, 10.0])
    assert learner.policy().scores(SEEN[0]) == pytest.approx([8, 9, 13])


def test_sacs_losses():
    learner = Sac(4, 1, LearnerSettings(temperature=0.5), random())
    set_outputs(learner.critics, [3.0], [1.0])
    set_outputs(learner.target_critics, [7.0], [4.0])
    set_outputs(learner.actor, [0.0, -1.0])

    def log_probabilities():
        learner.random = random(1)
        raw = math.exp(-1) * torch.from_numpy(random(1).standard_normal(2, np.float32))
        return (
            torch.distributions.Normal(0, math.exp(-1)).log_prob(raw) - (1 - raw.tanh() ** 2).log()
        )

    targets = torch.tensor([1 + 0.5 * (4 - 0.5 * log_probabilities()[0]), 2])
    torch.testing.assert_close(losses(learner), (torch.tensor([[3], [1]]) - targets).square())
    expected = 0.5 * log_probabilities().mean() - 1
    torch.testing.assert_close(learner.actor_loss(torch.zeros(2, 4))[0], expected)


def test_an_ensemble_takes_the_lesser_of_two_at_random():
    learner = Td3(4, 1, LearnerSettings(critics=4), random())
    draws = [learner.min_of_two(torch.arange(4.0).view(4, 1, 1)).item() for _ in range(3000)]
    np.testing.assert_allclose(
        np.bincount(np.int64(draws)) / 3000, [1 / 2, 1 / 3, 1 / 6], atol=0.03
    )


@given(st.floats(-5, 5), st.floats(0, 0.9), st.integers(0, 99))
def test_the_projection_is_that_of_linear_interpolation(reward, discount, seed):
    head = DistributionHead()
    probabilities = random(seed).dirichlet(np.ones(head.width))
    values = reward + discount * head.support
    expected = [probabilities @ np.interp(values, head.support, one) for one in np.eye(head.width)]
    ours = head.project(*(device.as_tensor(each[None]) for each in (values, probabilities)))
    np.testing.assert_allclose(ours[0], expected, atol=1e-4)


def test_the_distributional_loss():
    learner, atoms = dqn(distributional=True), DistributionHead.support
    learner.target_critics.layer(-1)[0, -1, 25] = 99  # the first choice is surely worth 0
    learner.target_critics.layer(-1)[0, -1, [51, 102]] = 99  # and the others the least
    batch = BATCH._replace(returns=np.array([atoms[30], (atoms[30] + atoms[31]) / 2]))
    ours = learner.critic_losses(torch.zeros(2, 4), batch)[0]  # against a uniform prediction
    assert ours.tolist() == pytest.approx([math.log(51), math.log(51 / 2)], abs=1e-3)


def test_the_memory_is_pytorchs_gru():
    memory, peer = Memory(3, 5, random()), torch.nn.GRU(3, 5, batch_first=True)
    for side, rows in zip(("ih", "hh"), memory.flat.split([4, 6]), strict=True):
        getattr(peer, f"weight_{side}_l0").data = rows[:-1].T
        getattr(peer, f"bias_{side}_l0").data = rows[-1]
    windows = device.normal((2, 6, 3), random())
    torch.testing.assert_close(memory(windows.flatten(1))[:, 3:], peer(windows)[1][0])


@pytest.mark.parametrize("techniques", [{}, {"dueling": True, "distributional": True}])
def test_a_recurrent_policy_acts_as_its_learner_would(techniques):
    learner, episode = dqn(memory_steps=3, **techniques), random().normal(2, 3, (40, 4))
    learner.critics.flat.copy_(device.normal(learner.critics.flat.shape, random()) / 4)
    windows = with_history(episode, 3)
    learner.fit_normaliser(windows, 0.05)
    values = learner.head.mean(learner.scores(learner.critics, learner.features(windows)))[0]
    act = KINDS["recurrent"].from_arrays(learner.policy().arrays()).start()
    assert [act(seen)[0] for seen in episode] == values.argmax(dim=1).tolist()
    assert len(set(values.argmax(dim=1).tolist())) > 1
    assert np.isnan(act(np.full(4, np.nan))).all()  # so that an arm brakes


@given(st.lists(st.sampled_from([0.0, 0.5, 3.0]), min_size=1, max_size=1200).filter(any))
def test_the_sum_tree_samples_in_proportion(weights):
    tree, weights = SumTree(len(weights)), np.array(weights)
    tree.set(np.arange(len(weights)), weights)
    drawn = weights[tree.sample(4000, random())]
    assert drawn.min() > 0
    assert (drawn == 3).mean() == pytest.approx(
        weights[weights == 3].sum() / weights.sum(), abs=0.04
    )


def test_priorities_are_corrected_for_and_never_land_on_a_newer_transition():
    def episode(first, count):
        steps = np.arange(first, first + count + 1, dtype=np.float32)[:, None]
        return Episode(steps, steps[1:], steps[:-1, 0], False)

    replay = ReplayBuffer(4, 1, 0.9, random(), is_prioritised=True)
    replay.add([episode(0, 4), episode(4, 1)])
    replay.prioritise(np.array([0, 1]), np.array([1e6, 32 - 1e-3]))  # 0 has been overwritten
    batch = replay.sample(11_000)
    assert (batch.serials == batch.returns).all()
    np.testing.assert_allclose(np.bincount(batch.serials), [0, 8000, 1000, 1000, 1000], rtol=0.1)
    assert batch.weights.max() / batch.weights.min() == pytest.approx(8**0.5, rel=1e-4)


@pytest.mark.parametrize("exponent", [0.5, 1, 2])
def test_coloured_noise_has_its_spectrum(exponent):
    noise = coloured_noise(1024, 2000, exponent, random())
    frequencies, power = welch(noise, axis=0)
    slope = np.polyfit(np.log(frequencies[3:-1]), np.log(power.mean(axis=1)[3:-1]), 1)[0]
    assert (-slope, noise.std()) == pytest.approx((exponent, 1), abs=0.05)


def test_epsilon_is_the_share_of_random_actions():
    policy = dqn().policy()
    act = Exploration("epsilon", 0.3).start(policy, random(), [])
    assert np.mean([act(SEEN[0]) != policy.act(SEEN[0]) for _ in range(5000)]) == pytest.approx(
        0.2, abs=0.02
    )


def test_parameter_noise_adapts_until_it_moves_actions_as_far_as_asked():
    learner = Td3(4, 2, LearnerSettings(exploration="parameter", parameter_noise=0.1), random())
    explorer, distances = Explorer(learner), []
    explorer.observations = seen = random().normal(size=(200, 4))
    for _ in range(20):
        distances.append(
            np.sqrt(np.mean((explorer.explore(0)[0].act(seen) - learner.policy().act(seen)) ** 2))
        )
    assert np.median(distances) == pytest.approx(0.1, rel=0.15)


def test_a_noisy_net_learns_its_noise_away():
    learner = dqn(exploration="noisy", critic_layers=[16], critic_learning_rate=0.01)
    spreads = []
    for _ in range(2):
        draws = [Explorer(learner).explore(0)[0].scores(SEEN[0])[1] for _ in range(100)]
        spreads.append(np.std(draws))
        for _ in range(300):
            learner.update(BATCH)
    assert spreads[1] < spreads[0] / 3


def test_models_disagree_where_they_have_not_been():
    learner = Td3(2, 1, LearnerSettings(disagreement_bonus=1), random())
    models, actions = Disagreement(learner), np.zeros((64, 1))
    known = random().normal(size=(64, 2)) / 4
    for _ in range(200):
        models.learn(known, actions, np.sin(known))
    mixed = np.vstack([known[:32], known[:32] + 3])
    bonus = models.learn(mixed, actions, mixed)
    assert bonus[32:].mean() > 5 * bonus[:32].mean()


def test_adam_on_tensors_is_adam_on_arrays():
    values = np.linspace(-1, 1, 5, dtype=np.float32)
    tensor = torch.tensor(values)
    on_array, on_tensor = Adam(values), Adam(tensor)
    for gradient in random().standard_normal((20, 5), np.float32):
        on_array.step(values, gradient, 0.01)
        on_tensor.step(tensor, torch.tensor(gradient), 0.01)
    np.testing.assert_allclose(tensor, values, atol=1e-6)


ON = {
    "critics": 3,
    "memory_steps": 2,
    "disagreement_bonus": 0.1,
    **dict.fromkeys(
        ("distributional", "dueling", "double", "prioritised", "bellman_residual"), True
    ),
}
SHORT = "training.steps=260", "training.round_steps=60", "training.evaluation_episodes=1"
SMALL = "learner.warm_up_steps=100", "learner.updates_per_step=0.04", "learner.batch_size=16"
NEURAL = "td3", "sac", "value-flow", "dqn", "reinforce", "a2c", "trpo", "ppo"


def run_briefly(method, *assignments):
    task = "env=Pendulum-v1", "gym.arguments.max_episode_steps=30", f"method={method}"
    settings = load_settings([], [*task, *SHORT, *SMALL, *assignments])
    problem, replay = make_problem(settings), make_replay(settings)
    trainer = Trainer(settings, problem, LocalActors(settings, problem, replay), replay)
    list(trainer.run())
    return np.concatenate([each.ravel() for each in trainer.method.policy().arrays().values()])


def combinations(method):
    entry = METHODS[method]
    switches = [f"learner.{key}={ON[key]}" for key in sorted(entry.techniques)]
    explorations = [f"learner.exploration={name}" for name in sorted(entry.explorations)]
    pairs = [*itertools.combinations(switches, 2), *itertools.product(switches, explorations)]
    return switches, [
        each for each in pairs if not ("distributional" in str(each) and "residual" in str(each))
    ]


@pytest.mark.parametrize("method", NEURAL)
def test_each_technique_changes_its_method_and_works_with_every_other(method):
    plain, (switches, pairs) = run_briefly(method), combinations(method)
    for switch in switches:
        assert not np.array_equal(run_briefly(method, switch), plain), switch
    for pair in pairs:
        assert np.isfinite(run_briefly(method, *pair)).all(), pair


@pytest.mark.parametrize("method", NEURAL)
def test_every_tensor_stays_on_its_device(method, monkeypatch):
    """PyTorch's `meta` device holds no numbers, and refuses tensors of another, as CUDA does."""
    monkeypatch.setattr(device, "_accelerator", None)
    real_numpy = torch.Tensor.numpy
    monkeypatch.setattr(device, "_find", lambda name: torch.device("meta"))
    copies = []

    def fetch(tensor, *, force=False):
        if tensor.is_meta and force:
            copies.append(tensor.shape)
            return np.full(tensor.shape, 0.01, np.float32)
        return real_numpy(tensor, force=force)

    monkeypatch.setattr(torch.Tensor, "numpy", fetch)
    switches = [each for each in combinations(method)[0] if "residual" not in each]
    run_briefly(method, "device=cuda", *switches)
    assert copies


@pytest.mark.parametrize(
    ("assignments", "complaint"),
    [
        (["method=sac", "learner.dueling=true"], "learner.dueling does not go with sac"),
        (["method=ppo", "learner.prioritised=true"], "learner.prioritised does not go with ppo"),
        (["method=dqn", "learner.exploration=pink"], "pink does not go with dqn"),
        (["method=d4pg", "learner.bellman_residual=true"], "does not go with bellman_residual"),
        (["method=guided", "env=CartPole-v1"], "guided does not go with env"),
        (["method=ppo", "demos=shown"], "demos do not go with ppo"),
        (["env=os:Pendulum-v1"], "env: String should match"),
        (["gym.hidden=[1]"], "only with env"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(assignments, complaint):
    with pytest.raises(InputError, match=complaint):
        load_settings([], assignments)


def test_continuous_methods_refuse_discrete_actions():
    with pytest.raises(InputError, match="sac does not go with CartPole-v1"):
        run_briefly("sac", "env=CartPole-v1")
