import numpy as np
import pytest
import torch
from gymnasium import spaces

from godot_safe_rl.algorithms.common.features import NormalisedFeatures
from godot_safe_rl.algorithms.on_policy.buffer import CostRolloutBuffer
from godot_safe_rl.algorithms.on_policy.critics import Critics
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.meter import CostMeter
from godot_safe_rl.specs.step import Step

BOX = spaces.Box(-100, 100, (1,))


@pytest.mark.parametrize(("truncated", "bootstrap"), [(True, 0.5 * 8), (False, 0)])
def test_buffer_advantages_match_analytic_values(truncated, bootstrap):
    """States are worth their own number in reward, and ten times that in cost. They go 2, 4, (8), 6, 1."""
    buffer = CostRolloutBuffer(3, BOX, BOX, gamma=0.5, gae_lambda=0.5, n_costs=1)
    for obs, done in ((2.0, False), (4.0, True), (6.0, False)):
        step = Step(None, np.ones(1), {}, np.array([done]), np.array([done and truncated]), np.array([[8.0]]))
        buffer.add_step(np.array([[obs]]), np.zeros(1), np.zeros(1), step, np.array([[10.0]]))
    measurement = CostMeter([Budget("lava", 1)], 1).measure_rollout(buffer.costs, buffer.dones)
    buffer.compute_advantages(buffer.collect_states(np.array([[1.0]])) * [1, 10], measurement)

    deltas = [1 + 0.5 * 4 - 2, 1 + bootstrap - 4, 1 + 0.5 * 1 - 6]
    expected = np.array([deltas[0] + 0.25 * deltas[1], deltas[1], deltas[2]])
    assert buffer.advantages.ravel() == pytest.approx(expected)
    assert buffer.cost_advantages.ravel() == pytest.approx(10 * expected)
    assert buffer.cost_returns.ravel() == pytest.approx(10 * (expected + np.array([2, 4, 6])))


def test_buffer_with_waiting_steps_equals_buffer_without_them():
    def fill_buffer(waiting_steps):
        buffer = CostRolloutBuffer(len(waiting_steps), BOX, BOX, gamma=0.5, gae_lambda=0.5, n_costs=1)
        obs, action = 2.0, 0.25
        for is_waiting in waiting_steps:
            actions, flags = np.array([[action]]), np.array([is_waiting])
            buffer.restore_pending_actions(actions, np.zeros(1))
            step = Step(None, 1.0 * ~flags, {}, *np.zeros((2, 1), bool), None, active=~flags, waiting=flags)
            buffer.add_step(np.array([[obs]]), np.zeros(1), actions, step, 10.0 * ~flags[None])
            obs, action = (obs, -1.0) if is_waiting else (obs + 2, obs / 4)
        measurement = CostMeter([Budget("lava", 1)], 1).measure_rollout(buffer.costs, buffer.dones)
        buffer.compute_advantages(buffer.collect_states(np.array([[obs]])) * [1, 10], measurement)
        columns = (buffer.actions, buffer.advantages, buffer.cost_returns)
        return [buffer.observations.tolist(), *(column[buffer.active].tolist() for column in columns)]

    assert fill_buffer([True, False, False, True, True, False, True]) == fill_buffer([False] * 3)


@pytest.mark.parametrize(
    ("share", "advantages"), [(0.01, [0.375, 0.75, 0, 0, 0]), (1, [0.71875, 1.4375, 0.875, -0.25, 0])]
)
def test_buffer_episode_share_at_budget_ignores_repeat_violations(share, advantages):
    """Every state is worth 0.25 to the critic. The episode violates on its second and third steps."""
    buffer = CostRolloutBuffer(5, BOX, BOX, gamma=1, gae_lambda=0.5, n_costs=1)
    obs = np.zeros((1, 1))
    for cost, done in ((0, False), (7, False), (7, False), (0, True), (0, False)):
        step = Step(None, np.ones(1), {}, np.array([done]), np.array([done]), obs)
        buffer.add_step(obs, np.zeros(1), np.zeros(1), step, np.array([[cost]]))
    meter = CostMeter([Budget.parse("lava", "1% of episodes")], 1)
    meter.update_repeat_weights([share])
    measurement = meter.measure_rollout(buffer.costs, buffer.dones)
    buffer.compute_advantages(buffer.collect_states(obs) + np.array([0, 0.25]), measurement)
    assert buffer.cost_advantages.ravel() == pytest.approx(advantages)


def test_critics_update_scale_preserves_values():
    torch.manual_seed(0)
    head = torch.nn.Linear(4, 1)
    critics, latent = Critics(head, 2), torch.randn(5, 4)
    critics.update_scale(torch.randn(50, 3))
    for parameter in (*head.parameters(), *critics.parameters()):
        parameter.data.normal_()
    before = critics.compute_values(latent)
    critics.update_scale(torch.randn(50, 3) * 30 + 7)
    torch.testing.assert_close(critics.compute_values(latent), before, atol=1e-4, rtol=0)
    torch.testing.assert_close(head(latent), before[:, :1], atol=1e-4, rtol=0)


def test_features_rare_flag_is_not_scaled():
    features = NormalisedFeatures(spaces.Box(0, 1, (1,)))
    for batch in (torch.arange(1000) == 7).float()[:, None].split(300):
        features.update_statistics(batch)
    assert features(torch.ones(1, 1)).item() == pytest.approx(0.999)


def test_features_statistics_merge_all_batches():
    torch.manual_seed(0)
    features = NormalisedFeatures(spaces.Box(-np.inf, np.inf, (3,)))
    data = torch.randn(300, 3) * torch.tensor([1e-3, 1e3, 0]) + torch.tensor([0, 500, 0.1])
    for batch in data.split([10, 200, 90]):
        features.update_statistics(batch)
    assert features(data).mean(dim=0).tolist() == pytest.approx([0, 0, 0], abs=1e-4)
    assert features(data).std(dim=0, correction=0).tolist() == pytest.approx([1, 1, 0], abs=1e-4)
