"""Filters, masks and stacks on a controller of the godot-rl plugin."""

import numpy as np
import pytest

from godot_safe_rl import UsageError
from support.plugin_games import with_each_sync

pytestmark = pytest.mark.slow


@with_each_sync
def test_plugin_controller_has_filter_mask_and_stack(launch_case, game, safe_sync):
    games = launch_case("", game, script="guarded", safe_sync=safe_sync).games
    assert games.reset()["action_mask"].tolist() == [[0, 1, 1, 1]] * 2
    step = games.step(np.array([1, 3]))
    assert (step.obs["obs"].tolist(), step.costs["intervention"].tolist()) == ([[0, 1], [0, 2]], [0, 1])
    assert games.reset()["obs"].tolist() == [[0, 0]] * 2


@pytest.mark.linux
def test_exported_game_with_filter_and_plugin_sync_raises(launch_case, executable):
    with pytest.raises(UsageError, match="has filter_action, which the godot-rl plugin's Sync node ignores"):
        launch_case("", executable, script="guarded")
