"""The examples of the action filter, and of action masks and stacked observations."""

from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from godot_safe_rl import GodotSafeWrapper
from godot_safe_rl.audit.random_play import collect_random_steps
from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.engine.bundled import get_example_project

pytestmark = pytest.mark.slow


def launch_example(scene):
    return closing(GodotSafeWrapper(get_example_project() / scene, agents=8, processes=1, seed=0))


def test_filtered_example_when_driven_straight_at_goals_has_no_hazard_cost(engine):
    with launch_example("safe_rl_env/filtered.tscn") as env:
        steps = list(islice(collect_steps(env.games, lambda _: np.tile([1.0, 0.0], (8, 1))), 220))
    totals = {name: sum(step.costs[name].sum() for step in steps) for name in ("hazard", "intervention")}
    assert totals["hazard"] == 0
    assert totals["intervention"] > 50
    assert sum(step.rewards.mean() for step in steps) > 5


def test_vault_under_random_play_reaches_exits_with_hint_in_stack(engine):
    with launch_example("vault/vault.tscn") as env:
        steps = list(islice(collect_random_steps(env.games, 0), 12))
    assert [step.dones.sum() for step in steps] == [0, 0, 0, 0, 0, 8] * 2
    hints = steps[4].obs["obs"].reshape(8, 6, -1)[:, :, 1]
    assert (np.abs(hints) == [1, 0, 0, 0, 0, 0]).all()
