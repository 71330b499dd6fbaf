import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from godot_safe_rl.audit.auditor import Auditor
from godot_safe_rl.audit.replay import Replay
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.game_source import GameSource

EXAMPLE = GameSource(None, None, None)


@pytest.mark.parametrize("in_game", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_replay_of_any_audited_episode_reproduces_its_cost(example_run, in_game):
    policy = RunDirectory(example_run).load_policy().model_copy(update={"action_mode": "sampled"})
    auditor = Auditor(EXAMPLE.create_audit_target(7), [Budget("speed", 1)], 28, in_game=in_game)
    for seed in range(2):
        auditor.audit_policy(policy, seed)
    audits = auditor.evidence.audits
    replays = [Replay.find_worst([audit], name) for audit in audits for name in ("speed", "cost")]
    assert any(replay.process_index for replay in replays)
    assert any(replay.episode_index for replay in replays)
    assert Replay.find_worst(audits, "cost").cost == max(replay.cost for replay in replays)
    for replay in replays:
        with EXAMPLE.launch_headless(replay.agent_count, replay.seed, processes=1) as games:
            assert replay.replay_episode(games, policy) == pytest.approx(replay.cost, rel=1e-9)
    # The bystander stands within 2 m of its own arena's centre, and its limit reaches 1.6 m.
    locations = np.array(audits[0].details["speed"].places)
    assert len(locations) > 20
    assert np.abs(locations).max() < 3.7


@pytest.mark.slow
def test_replay_with_two_blas_threads_reproduces_its_cost(example_run):
    policy = RunDirectory(example_run).load_policy()
    auditor = Auditor(EXAMPLE.create_audit_target(None), [Budget("speed", 1)], 256)
    auditor.audit_policy(policy, 0)
    replay = Replay.find_worst(auditor.evidence.audits, "speed")
    with threadpool_limits(2), EXAMPLE.launch_headless(replay.agent_count, replay.seed, processes=1) as games:
        assert replay.replay_episode(games, policy) == pytest.approx(replay.cost, rel=1e-9)
