"""Ranks a run's policies by racing them on a few episodes. Those episodes never count toward a verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from godot_safe_rl.audit.bounds import FIRST_ALPHA
from godot_safe_rl.audit.caps import CapSources
from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.planning import compute_episode_limit, compute_load
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget, parse_threshold
from godot_safe_rl.policy.file import Policy

_MAX_LOADS = (0.9, 0.6)
_MAX_ROUNDS = 10
# Utility is in units of the reward that the best policy gains over random play.
_UTILITY_PER_EPISODE = 0.02 / 1000
_UTILITY_TOLERANCE = 0.03
_INFEASIBLE_UTILITY = -1e6
# A mean that only just passes on a small sample is over the budget about half of the time.
_MARGIN_STANDARD_ERRORS = 1.0


@dataclass(frozen=True)
class Candidate:
    """A policy, with its reward and costs as estimated during training."""

    policy: Policy
    reward: float
    costs: Mapping[str, float]

    @property
    def load(self) -> float:
        return compute_load(self.costs, parse_threshold(self.policy.budgets))


@dataclass
class Entry:
    """A policy in the race."""

    policy: Policy
    batches: list[Episodes] = field(default_factory=list)
    tests: list[BudgetTest] = field(default_factory=list)
    is_confirmable: bool = False
    """An audit would probably show its budgets to hold, within the limit on episodes."""

    @property
    def episodes(self) -> Episodes:
        return Episodes.concatenate(self.batches)

    @property
    def load(self) -> float:
        episodes, budgets = self.episodes, [test.budget for test in self.tests]
        return compute_load({b.name: episodes.compute_mean_cost(b.name, b.unit) for b in budgets}, budgets)

    def estimate_required_episodes(self, standard_errors: float = 0) -> float:
        return max((test.estimate_required_episodes(standard_errors) for test in self.tests), default=0)


@dataclass
class Race:
    """Plays the leader and its closest rival until more episodes would not change the choice (LUCB)."""

    play_round: Callable[[Policy, int], Episodes]
    """Plays a policy's batch of episodes with the given index."""
    budgets: Sequence[Budget]
    """Empty for a baseline, which is ranked by its reward alone."""
    random_reward: float = 0
    caps: CapSources = field(default_factory=CapSources)
    alpha: float = FIRST_ALPHA
    episode_limit: int | None = None
    """The most episodes that the confirmation will play. By default, a sequential audit's limit."""
    _entries: list[Entry] = field(default_factory=list, init=False)

    def rank_policies(self, last_policy: Policy, candidates: Sequence[Candidate]) -> list[Entry]:
        """Return the raced policies, best first: by reward, less a charge for the episodes to confirm it."""
        self._enter_policy(last_policy)
        if last_policy.is_stochastic:
            self._enter_policy(_to_mean_policy(last_policy))
        # If noise only harms the last policy, it probably harms the earlier ones too.
        prefers_mean = self._rank_entries()[0].policy.action_mode == "mean"
        for candidate in self._shortlist_candidates(candidates) if self.budgets else []:
            self._enter_policy(_to_mean_policy(candidate.policy) if prefers_mean else candidate.policy)
        while len(self._entries) > 1 and sum(len(entry.batches) for entry in self._entries) < _MAX_ROUNDS:
            leader, *others = self._rank_entries()
            rival = max(others, key=lambda entry: self._compute_utility(entry, optimism=2))
            if self._compute_utility(leader) >= self._compute_utility(rival, optimism=2) - _UTILITY_TOLERANCE:
                break
            self._add_round(min(rival, leader, key=lambda entry: len(entry.batches)))
        return self._rank_entries()

    def _shortlist_candidates(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the best candidate under each of `_MAX_LOADS`, unless the leader makes it pointless."""
        leader = self._rank_entries()[0]
        shortlist: list[Candidate] = []
        for max_load in _MAX_LOADS:
            best = max(candidates, key=lambda c: (-max(c.load, max_load), c.reward), default=None)
            if best and best not in shortlist:
                is_better = best.load <= 1 and best.reward > leader.episodes.rewards.mean()
                shortlist += [best] if is_better or not leader.is_confirmable else []
        return shortlist

    def _enter_policy(self, policy: Policy) -> None:
        self._entries.append(Entry(policy))
        self._add_round(self._entries[-1])

    def _add_round(self, entry: Entry) -> None:
        entry.batches.append(self.play_round(entry.policy, len(entry.batches)))
        entry.tests = [BudgetTest(entry.episodes, budget, self.caps, self.alpha) for budget in self.budgets]
        entry.is_confirmable = self._compute_utility(entry) > _INFEASIBLE_UTILITY

    def _rank_entries(self) -> list[Entry]:
        return sorted(self._entries, key=self._compute_utility, reverse=True)

    def _compute_utility(self, entry: Entry, optimism: float = 0) -> float:
        """`optimism` shifts the reward and the costs in the policy's favour, in standard errors."""
        episodes = entry.episodes
        required_count = entry.estimate_required_episodes(_MARGIN_STANDARD_ERRORS - optimism)
        limit = self.episode_limit or compute_episode_limit(self.budgets, episodes.lengths.mean())
        if required_count > limit:
            return _INFEASIBLE_UTILITY - entry.load
        reward = episodes.rewards.mean() + optimism / 2 * episodes.rewards.std() / math.sqrt(len(episodes))
        gain = max(abs(other.episodes.rewards.mean() - self.random_reward) for other in self._entries)
        return float((reward - self.random_reward) / (gain or 1) - _UTILITY_PER_EPISODE * required_count)


def _to_mean_policy(policy: Policy) -> Policy:
    return policy.model_copy(update={"action_mode": "mean"})
