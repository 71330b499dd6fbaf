"""The episodes that a default audit plays behind an unproven cap."""

import numpy as np
import pytest

from godot_safe_rl.audit.caps import CapSources, ChargeLimit, EpisodeMaxima
from godot_safe_rl.audit.episodes import EpisodeRecorder, record_episodes
from godot_safe_rl.audit.evidence import Pool
from godot_safe_rl.audit.stopping import SequentialRule
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget
from support.toy_audit import RandomLengthEnv, make_episodes

RARE, CONSTANT, VARIED = [3] + [0] * 127, [0.5, 0.51] * 64, [0, 0, 0, 3] * 32
TRAINED = EpisodeMaxima(totals={"lava": 3})
PER_TICK = {"lava": ChargeLimit(size=1, per_step=4)}


def create_test(costs, limit=1, requires_support=False, **sources):
    """An audit of 100-step episodes, after 2,000 episodes of training."""
    caps = CapSources(**{"observed": TRAINED, "trained": TRAINED, "training_episodes": 2000} | sources)
    episodes = make_episodes(np.random.default_rng(0).permutation(costs), lengths=np.full(len(costs), 100))
    return BudgetTest(episodes, Budget.parse("lava", limit), caps, requires_support=requires_support)


@pytest.mark.parametrize(
    ("costs", "options", "expected_count"),
    [
        (VARIED, {}, 0),
        (RARE, {}, 8000),
        (CONSTANT, {}, 8000),
        (RARE, {"stale_episodes": 2000}, 10_000),
        (RARE, {"declared": TRAINED}, 0),
        (RARE, {"limit": "1% of steps", "trained": EpisodeMaxima(steps={"lava": 3})}, 0),
        (RARE, {"charges": PER_TICK}, 0),
        # 5 × 400 ÷ 0.25 episodes in all.
        (RARE, {"charges": PER_TICK, "limit": 0.25}, 6000),
        (RARE, {"charges": {"lava": ChargeLimit(size=3, per_step=12)}, "limit": 0.25}, 0),
        (RARE, {"charges": {"lava": ChargeLimit(size=1)}}, 8000),
        (RARE, {"observed": EpisodeMaxima(totals={"lava": 30}, steps={"lava": 30})}, 0),
    ],
)
def test_min_default_episodes_is_high_only_if_a_large_cost_could_hide(costs, options, expected_count):
    assert create_test(costs, **options).min_default_episodes == expected_count


def test_charge_that_no_episode_incurred_raises_the_cap():
    test = create_test(VARIED * 4, charges={"lava": ChargeLimit(size=10_000)})
    assert (test.cap.value, test.cap.source, test.verdict) == (10_000, "largest_charge", "undecided")
    assert create_test(VARIED * 4, charges=PER_TICK).verdict == "within"


def test_verdict_without_required_support_is_undecided_and_counts_missing_episodes():
    assert create_test(CONSTANT).verdict == "within"
    estimate = create_test(CONSTANT, requires_support=True).summarise()
    assert (estimate.verdict, estimate.more_episodes) == ("undecided", pytest.approx(7872, rel=0.03))


def test_audit_of_constant_cost_explains_its_length_once():
    env = RandomLengthEnv(lengths=[25])
    recorder, caps = EpisodeRecorder([env.num_envs]), CapSources(trained=TRAINED, training_episodes=9000)
    rule = SequentialRule(Pool(None, None, [], caps, 0.04, [], None), [Budget("lava", 100)], recorder, 0)
    with pytest.warns(UserWarning, match="up to 1,000 episodes.*--cap lava=X") as notes:
        record_episodes(env, lambda obs: obs, recorder, 0, rule.should_stop)
    assert (len(notes), rule.episode_count) == (1, 1000)
