"""The geometry of a trust region: the KL divergence between policies, and its curvature."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor
from torch.distributions import Distribution, kl_divergence

_ITERATIONS = 10
_DAMPING = 0.01


def get_distributions(policy: ActorCriticPolicy, obs: Any) -> list[Distribution]:
    """The policy's action distribution, in independent parts."""
    distribution: Any = policy.get_distribution(obs).distribution
    return distribution if isinstance(distribution, list) else [distribution]


def compute_mean_kl(old: Sequence[Distribution], new: Sequence[Distribution]) -> Tensor:
    """The mean over states. Independent action dimensions add: averaging them would widen the region."""
    parts = [kl_divergence(before, after) for before, after in zip(old, new, strict=True)]
    return torch.stack([part.sum() / len(part) for part in parts]).sum()


def compute_flat_gradient(output: Tensor, parameters: Sequence[Tensor], create_graph: bool = False) -> Tensor:
    gradients = torch.autograd.grad(output, parameters, retain_graph=True, create_graph=create_graph)
    return torch.cat([gradient.reshape(-1) for gradient in gradients])


def create_fisher_product(
    policy: ActorCriticPolicy, obs: Any, parameters: Sequence[Tensor]
) -> Callable[[Tensor], Tensor]:
    """v ↦ H·v, where H is the damped Hessian of the mean KL from the policy as it is now."""
    with torch.no_grad():
        old = get_distributions(policy, obs)
    kl_gradient = compute_flat_gradient(
        compute_mean_kl(old, get_distributions(policy, obs)), parameters, create_graph=True
    )
    return lambda vector: compute_flat_gradient(kl_gradient @ vector, parameters) + _DAMPING * vector


def solve_conjugate_gradient(
    product: Callable[[Tensor], Tensor], target: Tensor, iterations: int = _ITERATIONS
) -> Tensor:
    """Approximately solve H·x = target."""
    solution, residual, direction = torch.zeros_like(target), target, target
    squared_norm = initial_squared_norm = residual @ residual
    for _ in range(iterations):
        if squared_norm <= 1e-10 * initial_squared_norm:
            break
        projected = product(direction)
        step_size = squared_norm / (direction @ projected)
        solution, residual = solution + step_size * direction, residual - step_size * projected
        squared_norm, previous_squared_norm = residual @ residual, squared_norm
        direction = residual + squared_norm / previous_squared_norm * direction
    return solution


def compute_trust_basis(product: Callable[[Tensor], Tensor], gradients: Tensor, max_kl: float) -> Tensor:
    """Return rows that span the natural gradients, where the step y·basis has a KL of about max_kl·|y|²."""
    normalize = torch.nn.functional.normalize
    natural_gradients = normalize(
        torch.stack([solve_conjugate_gradient(product, row) for row in normalize(gradients, eps=1e-30)])
    )
    curvature = (natural_gradients @ torch.stack([product(row) for row in natural_gradients]).T).double()
    values, vectors = torch.linalg.eigh((curvature + curvature.T) / 2)
    # Gradients that are 0, or parallel to others, add no direction.
    is_independent = values > 1e-5 * values.max()
    basis: Tensor = (
        vectors[:, is_independent] * (2 * max_kl / values[is_independent]).sqrt()
    ).T.float() @ natural_gradients
    return basis
