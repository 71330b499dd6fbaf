"""Confidence sequences for a ratio of means, by betting (Waudby-Smith and Ramdas 2024).

To test a value m, a bettor stakes a share of its wealth on each observation's payoff, which is −1 or more and
has a mean of at most 0 if the hypothesis is true. The wealth is then a nonnegative supermartingale, so by
Ville's inequality it ever reaches 1/α with a probability of at most α: the test may be repeated after every
episode. The wealth is split over constant stakes. That is a predictable strategy, whose stake is their
wealth-weighted mean, and its result does not depend on the order of the observations.

The quantiles come from scipy.special, because importing scipy.stats adds 0.6 s to every audit command.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, stdtrit

from godot_safe_rl.specs.step import Array

ALPHA = 0.05
"""The probability that any audit of a run gives a false `within`."""
FIRST_ALPHA = 0.04
"""The part of `ALPHA` that a run's first confirmation spends."""
OVER_ALPHA = 0.01
"""The error rate of a lower bound. With `FIRST_ALPHA`, it makes a 95% interval."""


class Strategy(NamedTuple):
    stakes: Array
    weights: Array
    """The share of the initial wealth that is bet at each stake."""

    def compute_log_wealth(self, payoffs: Array, counts: Array) -> Array:
        """`counts` is the frequency of each of `payoffs`, along the last axis. Other axes broadcast."""
        log_wealths = (np.log1p(self.stakes[:, None] * payoffs[..., None, :]) * counts[..., None, :]).sum(-1)
        log_wealth: Array = np.logaddexp.reduce(log_wealths + np.log(self.weights), axis=-1)
        return log_wealth


_UPPER_STAKES = np.array([0.98, 0.7, 0.5, 0.35, 0.25, 0.17, 0.1, 0.05, 0.02, 0.005])
# Under a cap far above most episodes, the highest stake grows fastest.
CAPPED_STRATEGY = Strategy(_UPPER_STAKES, np.array([72, 9, 5, 4, 3, 2, 2, 1, 1, 1]) / 100)
# For outcomes of 0 or 1, the best stake is 1 − mean ÷ limit.
BINARY_STRATEGY = Strategy(_UPPER_STAKES, np.array([15, 17, 17, 16, 14, 10, 6, 3, 1, 1]) / 100)
# For a lower bound that is far from the cap. An event of probability p needs a stake below p.
WIDE_STRATEGY = Strategy(0.98 * 0.5 ** np.arange(12), np.array([3] * 4 + [2] * 4 + [1] * 4) / 24)
# To profit from an event of probability p, the stake must be near p.
_LOWER_STRATEGY = Strategy(0.9 * 0.4 ** np.arange(16), np.array([3] * 4 + [1] * 12) / 24)


@dataclass(frozen=True)
class RatioSample:
    """Independent pairs whose mean(numerators) ÷ mean(denominators) estimates a cost in its budget's unit."""

    numerators: Array
    denominators: Array
    counts: Array
    """The frequency of each pair."""
    cap: float | Array
    """The upper bound of a numerator."""
    max_ratio: float | Array
    """The upper bound of a pair's ratio."""
    strategy: Strategy = CAPPED_STRATEGY

    @property
    def mean(self) -> float:
        return float(self.numerators @ self.counts / (self.denominators @ self.counts))

    def compute_payoffs_below(self, value: float) -> Array:
        """The payoffs of betting that the ratio is below `value`, which must be below `max_ratio`."""
        max_loss = self.cap * (1 - value / self.max_ratio)
        payoffs: Array = (value * self.denominators - self.numerators) / max_loss
        return payoffs

    def compute_evidence_below(self, value: float) -> Array:
        """The log wealth against the hypothesis that the ratio is `value` or more."""
        return self.strategy.compute_log_wealth(self.compute_payoffs_below(value), self.counts)

    def compute_evidence_above(self, value: float) -> Array:
        """The log wealth against the hypothesis that the ratio is `value` or less."""
        longest = self.denominators.max()
        denominator_cap = longest if longest == self.denominators.min() else 2 * longest
        payoffs = (self.numerators / value - self.denominators) / denominator_cap
        return _LOWER_STRATEGY.compute_log_wealth(payoffs, self.counts)

    def is_below(self, value: float, alpha: float) -> bool:
        return bool(value >= self.max_ratio or self.compute_evidence_below(value) >= -np.log(alpha))

    def is_above(self, value: float) -> bool:
        return bool(self.compute_evidence_above(value) >= -np.log(OVER_ALPHA))

    def compute_interval(self, alpha: float) -> tuple[float, float]:
        """The values that neither test rejects. `alpha` is the error rate of the upper bound."""
        mean, max_ratio = self.mean, float(self.max_ratio)
        lowest, highest = 1e-12 * max_ratio, (1 - 1e-12) * max_ratio
        low, high = 0.0, max_ratio
        if mean > lowest and self.is_above(lowest):
            low = brentq(lambda m: self.compute_evidence_above(m) + np.log(OVER_ALPHA), lowest, mean)
        if mean < highest and self.is_below(highest, alpha):
            high = brentq(lambda m: self.compute_evidence_below(m) + np.log(alpha), mean, highest)
        return float(low), float(high)


def compute_alpha(confirmation_index: int) -> float:
    """The error rate of a run's confirmation number `confirmation_index`, from 0. They sum to `ALPHA`."""
    if confirmation_index == 0:
        return FIRST_ALPHA
    return (ALPHA - FIRST_ALPHA) / (confirmation_index * (confirmation_index + 1))


def compute_t_interval(values: Array) -> tuple[float, float]:
    """Student's interval. It suits rewards, and undercovers for costs that are mostly 0."""
    half_width = stdtrit(len(values) - 1, 1 - ALPHA / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - half_width), float(values.mean() + half_width)


def compute_binomial_upper_bound(successes: int, trials: int) -> float:
    """The top of Clopper and Pearson's exact 95% interval for a share."""
    return float(betaincinv(successes + 1, trials - successes, 1 - ALPHA / 2)) if successes < trials else 1.0
