"""The explicit gradients and the optimiser of `LagrangianTD3`, against PyTorch's autograd and AdamW."""

import copy

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.nn.functional import layer_norm

from godot_safe_rl import NormalisedFeatures
from godot_safe_rl.algorithms.off_policy import updates
from godot_safe_rl.algorithms.off_policy.networks import ActorPolicy
from godot_safe_rl.algorithms.off_policy.optimizer import FlatSoap
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.meter import CostMeter

ROW_COUNT, SIGNAL_COUNT = 16, 3


def compute_reference_values(critics, head, features, encoding):
    x = torch.cat([features, encoding], dim=1) if head.critic_input_size else features
    for index, (weight, bias) in enumerate(zip(critics.weights, critics.biases, strict=True)):
        x = (layer_norm(x, x.shape[2:]).relu() if index else x) @ weight + bias
    return head.mix_values(x, encoding)


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
@pytest.mark.parametrize("net_arch", [(), (8, 7, 6)])
@pytest.mark.parametrize(
    "actions", [spaces.Box(-1, 1, (2,)), spaces.Discrete(3), spaces.MultiDiscrete([2, 3, 4, 9, 2])]
)
def test_run_updates_gradients_match_autograd(actions, net_arch, device):
    torch.manual_seed(0)
    policy = ActorPolicy(spaces.Box(-1, 1, (5,)), actions, NormalisedFeatures, net_arch).to(device)
    updater, head, lambdas = updates.Updater(policy, SIGNAL_COUNT - 1, 8, 2, 0.1), policy.head, [0.5, 2.0]
    updater.actor_optimizer.values.normal_(std=0.6)
    meter = CostMeter([Budget("lava", 1), Budget("speed", 1)], 1)
    updater.prepare_updates(0.9, np.array(lambdas), np.zeros(SIGNAL_COUNT), learning_rate=0.0, meter=meter)
    features, targets = (torch.randn(ROW_COUNT, size, device=device) for size in (5, SIGNAL_COUNT))
    outputs = policy(features)
    encodings = head.encode_stored(head.select_actions(outputs.detach(), 1.0))
    for optimizer in (updater.actor_optimizer, updater.critic_optimizer):
        # A step would overwrite the gradients.
        optimizer.apply_gradients = lambda _: None
    updater.run_updates(updates.Batch(features, encodings, targets, 0 * targets, features), ROW_COUNT, 1)

    errors = compute_reference_values(updater.critics, head, features, encodings) - targets
    weights = targets.new_tensor([1, 0.25, 0.25]) / (updater.target_variance + 1e-3)
    critic_loss = (weights * errors.square()).mean(dim=(1, 2)).sum()
    encodings = head.encode_outputs(outputs)
    if head.critic_input_size:
        encodings = encodings.detach() + outputs - outputs.detach()
        encodings.register_hook(
            lambda gradient: gradient * torch.where(gradient < 0, outputs < 1, outputs > -1)
        )
    values = compute_reference_values(updater.critics, head, features, encodings)[0]
    actor_loss = 2e-4 * outputs.square().mean() + (values @ values.new_tensor([-1, *lambdas])).mean()
    if not head.critic_input_size:
        actor_loss = actor_loss + 0.007 * torch.xlogy(encodings, encodings.clamp(min=1e-30)).sum(dim=1).mean()
    for loss, network, optimizer in [
        (critic_loss, updater.critics, updater.critic_optimizer),
        (actor_loss, policy, updater.actor_optimizer),
    ]:
        expected = torch.autograd.grad(loss, list(network.parameters()))
        torch.testing.assert_close(optimizer.gradients, expected, rtol=1e-4, atol=1e-6)


def test_apply_gradients_small_matrix_matches_torch_adamw_and_continues_from_its_state():
    torch.manual_seed(0)
    network = torch.nn.Linear(3, 2)
    reference_network = copy.deepcopy(network)
    reference = torch.optim.AdamW(reference_network.parameters(), 0.1, (0.9, 0.99), weight_decay=0.06)
    optimizer = FlatSoap(network.parameters(), 0.06)
    for index in range(6):
        if index == 3:
            optimizer = FlatSoap(network.parameters(), 0.06)
            optimizer.load_state_dict(reference.state_dict())
        for parameter, gradient in zip(reference_network.parameters(), optimizer.gradients, strict=True):
            parameter.grad = gradient.normal_().clone()
        reference.step()
        optimizer.apply_gradients(0.1)
        torch.testing.assert_close(network.state_dict(), reference_network.state_dict())
    torch.testing.assert_close(optimizer.state_dict()["state"], reference.state_dict()["state"])


def test_apply_gradients_large_matrix_equalises_singular_values_and_saves_unprojected_mean():
    """In the eigenbasis, a constant gradient U·S·Vᵀ is ±S, so Adam's step is U·Vᵀ times the learning rate."""
    torch.manual_seed(0)
    left, right = (torch.linalg.qr(torch.randn(16, 16)).Q for _ in range(2))
    gradient = left @ torch.linspace(1e-7, 1e-6, 16).diag() @ right.T
    weight = torch.nn.Parameter(torch.zeros(16, 16))
    optimizer = FlatSoap([weight], 0.0)
    for _ in range(70):
        optimizer.gradients[0].copy_(gradient)
        optimizer.apply_gradients(1 / 70)
    # At this scale, Adam's epsilon of 1e-8 suppresses the rounding errors off the diagonal.
    singular_values = torch.linspace(1e-7, 1e-6, 16)
    expected = -left @ (singular_values / (singular_values + 1e-8)).diag() @ right.T
    torch.testing.assert_close(weight.detach(), expected, rtol=0, atol=5e-3)
    saved_mean = optimizer.state_dict()["state"][0]["exp_avg"]
    torch.testing.assert_close(saved_mean, (1 - 0.9**70) * gradient, rtol=0, atol=1e-10)
