import numpy as np

from godot_safe_rl.audit.episodes import collect_episodes
from godot_safe_rl.audit.selection import Candidate, Race
from godot_safe_rl.constraints.budget import parse_threshold
from support.toy_audit import RandomLengthEnv, make_constant_policy


def run_race(env, last_policy, candidates=(), constrained=True):
    def play_round(policy, index):
        return collect_episodes(env, policy.create_actor(np.random.default_rng(index)), 100, seed=index)

    budgets = parse_threshold(last_policy.budgets) if constrained else []
    return Race(play_round, budgets).rank_policies(last_policy, candidates)


def test_race_with_unsafe_mean_action_keeps_sampling():
    # Only actions within 0.01 of 0.9 have a cost, so the mean action does and most samples do not.
    env = RandomLengthEnv(cost=lambda action: 1.0 * (abs(action - 0.9) < 0.01))
    assert run_race(env, make_constant_policy(0.9, 0.5, limit=0.2))[0].policy.action_mode == "sampled"
    assert run_race(env, make_constant_policy(0.8, 0.5, limit=0.2))[0].policy.action_mode == "mean"


def test_race_with_safe_candidate_prefers_it_to_last_policy():
    env = RandomLengthEnv(cost=np.abs)
    candidates = [Candidate(make_constant_policy(a, 0.01, 0.5), a, {"lava": a}) for a in (0.1, 0.4, 0.9)]
    for last_action, constrained, expected in [(0.7, True, 0.4), (0.2, True, 0.4), (0.7, False, 0.7)]:
        entries = run_race(env, make_constant_policy(last_action, 0.01, 0.5), candidates, constrained)
        assert entries[0].policy.layers[0].bias == [expected]


def test_race_with_similar_rewards_prefers_policy_that_is_confirmed_sooner():
    env = RandomLengthEnv(cost=lambda action: np.where(action > 0.895, 0.4997, 0.3))
    candidate = Candidate(make_constant_policy(0.89, limit=0.5), 0.91, {"lava": 0.3})
    assert run_race(env, make_constant_policy(0.9, limit=0.5), [candidate])[0].policy == candidate.policy


def test_race_with_deterministic_policy_plays_no_mean_twin():
    (entry,) = run_race(RandomLengthEnv(cost=np.abs), make_constant_policy(0.2))
    assert len(entry.batches) == 1
