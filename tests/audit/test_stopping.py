import numpy as np
import pytest

from godot_safe_rl.audit.caps import CapSources, EpisodeMaxima
from godot_safe_rl.audit.episodes import EpisodeRecorder, record_episodes
from godot_safe_rl.audit.evidence import Pool
from godot_safe_rl.audit.stopping import SequentialRule, get_next_look
from godot_safe_rl.constraints.budget import Budget
from support.toy_audit import RandomLengthEnv


def test_pooled_launches_with_rare_long_episodes_have_no_length_bias():
    """Each step costs 1. Launches that end before their oldest unfinished episode give a mean of 1.3."""
    env, batches = RandomLengthEnv(lengths=[1] * 99 + [41]), []
    pool = Pool(None, None, [], CapSources(EpisodeMaxima(totals={"lava": 41})), 0.04, [], None)
    for seed in range(120):
        recorder = EpisodeRecorder([env.num_envs])
        rule = SequentialRule(pool, [Budget("lava", 40)], recorder, 0)
        record_episodes(env, lambda obs: obs, recorder, seed, rule.should_stop)
        batches.append(recorder.get_episodes(rule.episode_count).costs["lava"])
    assert np.concatenate(batches).mean() == pytest.approx(1.4, abs=0.05)


@pytest.mark.parametrize(("count", "expected_count"), [(128, 134), (190, 192), (6400, 6656), (6410, 6656)])
def test_next_look_prefers_end_of_round(count, expected_count):
    assert get_next_look(count, 64) == expected_count
