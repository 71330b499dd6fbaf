"""Decides when a sequential audit stops. Its verdicts are valid under any such rule."""

import math
import warnings
from collections.abc import Sequence

from godot_safe_rl.audit.caps import EpisodeMaxima
from godot_safe_rl.audit.episodes import EpisodeRecorder
from godot_safe_rl.audit.evidence import Pool
from godot_safe_rl.audit.planning import EXTENSION_FACTOR, MIN_EPISODES, compute_episode_limit
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget

_LOOK_GROWTH = 1.04
# An audit gives up if a mean this far below the sample's would still need too many episodes.
_FUTILITY_STANDARD_ERRORS = -1.5
_MIN_EPISODES_FOR_FUTILITY = 500
MAX_LAUNCH_EPISODES = 200_000
"""It keeps each stored launch well below the limit on a file's size."""


class SequentialRule:
    """Tests the pooled episodes as those of one launch arrive."""

    def __init__(
        self, pool: Pool, budgets: Sequence[Budget], recorder: EpisodeRecorder, remaining_launches: int
    ) -> None:
        self._pool, self._budgets, self._recorder = pool, budgets, recorder
        self._remaining_launches = remaining_launches
        self._stored_count = sum(map(len, pool.batches))
        # Dependence between an agent's episodes shows only once each has played two.
        self._next_look = max(MIN_EPISODES, 2 * recorder.agent_count)
        self._has_explained = False
        self.episode_count = 0
        """The episodes of the latest test. After a stop, only they count."""
        self.needs_launch = False
        """After a stop, whether another launch may decide the verdict."""

    def should_stop(self, complete_count: int) -> bool:
        """Test at each scheduled count up to `complete_count`.

        The episode after `complete_count` is unfinished, so it is longer than most. A launch that ended there
        would omit a long episode, and pooled launches would be biased toward short ones.
        """
        while self._next_look <= complete_count:
            self.episode_count = self._next_look
            self._next_look = get_next_look(self.episode_count, self._recorder.agent_count)
            if self._is_launch_finished(self.episode_count):
                return True
        return False

    def _is_launch_finished(self, episode_count: int) -> bool:
        episodes = self._recorder.get_episodes(episode_count)
        maxima = EpisodeMaxima.from_episodes(self._recorder.get_started_episodes())
        tests = self._pool.add_batch(episodes, maxima).test_budgets(self._budgets)
        limit = min(compute_episode_limit(self._budgets, episodes.lengths.mean()), MAX_LAUNCH_EPISODES)
        extended_limit = min(EXTENSION_FACTOR * limit, MAX_LAUNCH_EPISODES)
        # If agents or processes are the independent units, only a new launch adds evidence.
        is_exhausted = any(t.verdict == "undecided" and t.sampling_unit in ("agent", "launch") for t in tests)
        if is_exhausted:
            limit = extended_limit = min(limit, (1 + self._remaining_launches) * episode_count)
        is_final = is_verdict_final(
            tests, *(self._stored_count + count for count in (episode_count, limit, extended_limit))
        )
        self.needs_launch = is_exhausted and not is_final
        if not is_final and all(test.verdict == "within" for test in tests):
            self._explain_tail_episodes(tests, self._stored_count + episode_count)
        return is_final or is_exhausted

    def _explain_tail_episodes(self, tests: Sequence[BudgetTest], episode_count: int) -> None:
        """Say once why the audit continues, if a rare or nearly constant cost prolongs it."""
        test = max(tests, key=lambda test: test.tail_episodes)
        if not self._has_explained and test.tail_episodes > max(episode_count, test.base_episodes):
            self._has_explained = True
            warnings.warn(
                f"The cost {test.budget.name} is rare or nearly constant, so its episodes do not show how "
                f"large it can be. The audit plays up to {test.tail_episodes:,.0f} episodes, to look for a "
                f"rare costly one. To shorten it, declare the most that one episode can cost: "
                f"--cap {test.budget.name}=X.",
                stacklevel=1,
            )


def get_next_look(episode_count: int, agent_count: int = 1) -> int:
    """Return the episode count at which to test again. A test takes time in proportion to the count."""
    count = math.ceil(_LOOK_GROWTH * episode_count)
    # Episodes of one length finish a round at a time.
    round_end = count - count % agent_count
    return round_end if round_end > episode_count else count


def is_verdict_final(
    tests: Sequence[BudgetTest], episode_count: int, max_count: float, extended_count: float
) -> bool:
    """Whether the verdict on `episode_count` pooled episodes is final, or `max_count` would not decide it.

    `extended_count` replaces `max_count` for a cost that may be well within its budget.
    """
    if any(test.verdict == "over" or test.is_blocked for test in tests) or episode_count >= extended_count:
        return True
    undecided = [test for test in tests if test.verdict == "undecided"]
    if not undecided:
        return all(episode_count >= test.min_default_episodes for test in tests)
    return any(
        _is_futile(test, episode_count, max_count) and test.estimate_extended_episodes() > extended_count
        for test in undecided
    )


def _is_futile(test: BudgetTest, episode_count: int, max_count: float) -> bool:
    return episode_count >= max_count or (
        episode_count >= _MIN_EPISODES_FOR_FUTILITY
        and test.estimate_required_episodes(_FUTILITY_STANDARD_ERRORS) > max_count
        and episode_count + (test.estimate_additional_episodes() or math.inf) > max_count
    )
