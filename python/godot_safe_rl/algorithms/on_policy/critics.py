"""The reward critic and a cost critic for each budget."""

from typing import Any

import torch
from torch import nn

_DECAY = 0.8


class Critics(nn.Module):
    """Heads on the policy's value network. Column 0 is the reward, and the rest are the cost heads.

    Each head learns in units of its returns' standard deviation (PopArt, van Hasselt et al. 2016), so the
    scale of a reward or a cost has no effect, and no head dominates the loss.
    """

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, reward_head: nn.Linear, cost_count: int) -> None:
        super().__init__()
        # In a tuple, because the policy owns this head and already saves it.
        self._reward_head = (reward_head,)
        self.weight = nn.Parameter(torch.zeros(cost_count, reward_head.in_features))
        self.bias = nn.Parameter(torch.zeros(cost_count))
        # A spread of 0 makes every value 0 until the first returns give the units.
        self.register_buffer("mean", torch.zeros(1 + cost_count))
        self.register_buffer("spread", torch.zeros(1 + cost_count))
        self.hook_handle = reward_head.register_forward_hook(self._to_reward_units)

    def forward(self, latent: torch.Tensor) -> torch.Tensor:
        """Return standardised values."""
        (head,) = self._reward_head
        weight, bias = torch.cat([head.weight, self.weight]), torch.cat([head.bias, self.bias])
        return nn.functional.linear(latent, weight, bias)

    def compute_values(self, latent: torch.Tensor) -> torch.Tensor:
        """Return values in the units of the reward and of each cost."""
        values: torch.Tensor = self(latent) * self.spread + self.mean
        return values

    def standardise_values(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / torch.where(self.spread > 0, self.spread, 1.0)

    @torch.no_grad()
    def update_scale(self, returns: torch.Tensor) -> None:
        """Track the mean and spread of `returns`, and adjust the heads so that no value changes."""
        decay = torch.where(self.spread > 0, _DECAY, 0.0)
        mean = torch.lerp(returns.mean(dim=0), self.mean, decay)
        spread = torch.lerp((returns - mean).square().mean(dim=0).sqrt(), self.spread, decay)
        divisor = torch.where(spread > 0, spread, 1.0)
        factor, shift = self.spread / divisor, (self.mean - mean) / divisor
        for head, columns in ((self._reward_head[0], slice(1)), (self, slice(1, None))):
            head.weight.mul_(factor[columns, None])
            head.bias.mul_(factor[columns]).add_(shift[columns])
        self.mean.copy_(mean)
        self.spread.copy_(spread)

    def reset_values(self, columns: torch.Tensor) -> None:
        """Make the values in these columns 0, until the next returns give their scale."""
        self.mean[columns] = self.spread[columns] = 0

    def _to_reward_units(self, _head: nn.Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        """Keep `policy.predict_values` in the reward's own units."""
        return output * self.spread[0] + self.mean[0]
