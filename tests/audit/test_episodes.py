import numpy as np
import pytest

from godot_safe_rl.audit.episodes import EpisodeRecorder, collect_episodes
from godot_safe_rl.specs.step import Step
from support.toy_audit import RandomLengthEnv


def test_collect_episodes_with_mixed_lengths_has_no_length_bias():
    episodes = collect_episodes(RandomLengthEnv(lengths=(1, 99)), lambda obs: obs, 250, ["cost"], seed=0)
    assert len(episodes.lengths) == 250
    assert episodes.lengths.mean() == pytest.approx(50, abs=8)
    np.testing.assert_array_equal(episodes.costs["cost"], episodes.lengths)


def test_recorder_skips_inactive_steps_and_orders_episodes_by_start():
    recorder, obs = EpisodeRecorder([1, 1]), np.zeros((2, 1))
    for dones, active in [([0, 1], [1, 1]), ([0, 0], [1, 0]), ([0, 1], [1, 1]), ([1, 0], [1, 1])]:
        assert recorder.complete_count == 0
        dones, active = np.array(dones, bool), np.array(active, bool)
        recorder.add_step(Step(obs, np.ones(2), {"lava": 2.0 * active}, dones, dones, obs, active=active))
    episodes = recorder.get_episodes(recorder.complete_count)
    assert (episodes.lengths.tolist(), episodes.costs["lava"].tolist()) == ([4, 1, 1], [8, 2, 2])
    assert (episodes.launches.tolist(), episodes.indices.tolist()) == ([0, 1, 1], [0, 0, 1])
