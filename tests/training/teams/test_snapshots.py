import numpy as np
import pytest

from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.teams.matches import Agent, Match
from godot_safe_rl.training.teams.snapshots import (
    INITIAL_RATING,
    Snapshot,
    SnapshotPool,
    list_snapshot_paths,
    load_snapshot,
)
from support.policy_data import MINIMAL_POLICY

MATCH = Match((Agent("p", 0, ""),), (Agent("p", 1, ""),))


def update_pool(pool, step_count):
    pool.update_policies({"p": Policy(**MINIMAL_POLICY | {"steps": step_count})}, {"p": 2000})


def test_rating_converges_to_elo_difference_of_win_rate_and_is_restored(tmp_path):
    pool, rng, ratings = SnapshotPool(RunDirectory(tmp_path)), np.random.default_rng(0), []
    update_pool(pool, 0)
    for _ in range(10_000):
        opponent = pool.draw_opponent(rng)
        pool.record_result(MATCH, opponent, float(rng.random() < (10 / 11 if opponent.ratings else 0.5)))
        ratings.append(pool.get_scalars("p")["self_play/rating"])
    assert np.mean(ratings[5000:]) == pytest.approx(INITIAL_RATING + 400, abs=25)
    assert pool.get_scalars("p")["self_play/win_rate"] == pytest.approx(10 / 11, abs=0.05)
    update_pool(pool, 100)
    assert SnapshotPool(RunDirectory(tmp_path)).get_scalars("p") == {"self_play/rating": ratings[-1]}


def test_pool_saves_every_twentieth_and_draws_latest_half_of_the_time(tmp_path):
    pool, rng = SnapshotPool(RunDirectory(tmp_path)), np.random.default_rng(0)
    for step_count in range(0, 400, 50):
        update_pool(pool, step_count)
    assert len(list_snapshot_paths(RunDirectory(tmp_path))) == 4
    drawn_steps = [pool.draw_opponent(rng).policies["p"].steps for _ in range(4000)]
    steps, counts = np.unique(drawn_steps, return_counts=True)
    assert steps.tolist() == [0, 100, 200, 300, 350]
    np.testing.assert_allclose(counts / 4000, [1 / 8] * 4 + [1 / 2], atol=0.03)


def test_restricted_pool_draws_only_failed_opponents_and_keeps_its_snapshots(tmp_path):
    pool, rng = SnapshotPool(RunDirectory(tmp_path)), np.random.default_rng(0)
    for step_count in (0, 100, 200):
        update_pool(pool, step_count)
    paths = list_snapshot_paths(RunDirectory(tmp_path))
    pool.restrict_opponents([load_snapshot(paths[1])])
    assert {pool.draw_opponent(rng).policies["p"].steps for _ in range(50)} == {100}
    pool.record_result(MATCH, pool.draw_opponent(rng), 1.0)
    assert pool.get_scalars("p") == {"self_play/rating": INITIAL_RATING}
    pool.restrict_opponents([Snapshot(policies={})])
    update_pool(pool, 900)
    assert {pool.draw_opponent(rng).policies["p"].steps for _ in range(50)} == {100, 900}
    assert list_snapshot_paths(RunDirectory(tmp_path)) == paths
