"""Controllers of the godot-rl plugin that are spawned and freed, under two policy names."""

import numpy as np
import pytest

from godot_safe_rl.audit.episodes import EpisodeRecorder
from godot_safe_rl.backends.launch_options import LaunchOptions
from godot_safe_rl.backends.safe_sync import get_policy_games
from godot_safe_rl.protocol.handshake import HandshakeOptions


@pytest.mark.slow
def test_spawned_plugin_agents_of_two_policies_report_whole_episodes(game, request):
    options = LaunchOptions(None, HandshakeOptions(all_policies=True), 30, ["--script=spawner"])
    (first_game,) = options.create_headless_launcher(game, 2, 1, None)(0)
    request.addfinalizer(first_game.close)
    recorders = {policy_game: EpisodeRecorder([1]) for policy_game in get_policy_games(first_game).values()}
    assert [policy_game.spec.policy_name for policy_game in recorders] == ["Runner0", "Runner1"]
    for policy_game in recorders:
        policy_game.send_reset()
    for policy_game in recorders:
        policy_game.receive_step()
    for _ in range(30):
        for policy_game in recorders:
            policy_game.send_actions(np.zeros((1, 1)))
        for policy_game, recorder in recorders.items():
            recorder.add_step(policy_game.receive_step())
    for recorder in recorders.values():
        episodes = recorder.get_episodes(6)
        assert episodes.rewards.tolist() == episodes.costs["cost"].tolist() == [10] * 6
        assert not episodes.truncated.any()
