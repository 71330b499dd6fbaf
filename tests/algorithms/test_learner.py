"""Saving and restoring a learner's state."""

import json
from unittest.mock import Mock

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from godot_safe_rl import GodotSafeWrapper, UsageError
from godot_safe_rl.algorithms.learner import TrainingObserver
from godot_safe_rl.algorithms.registry import LEARNER_FACTORIES, create_learner
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.storage.checkpoint import open_checkpoint, save_checkpoint
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.training.game_source import GameSource
from support.strategies import mutate_json

pytestmark = pytest.mark.filterwarnings("ignore:λ moves once")


def make_learner(algo="ppo-lagrangian"):
    env = GodotSafeWrapper(GameSource("SafeSailing-v0", None, None).launch_headless(8, 0))
    return create_learner(env, Settings(Algorithm(algo), 1, 0), [Budget("cost", 1)], "cpu")


def train_learner(learner):
    learner.learn(learner.step_count + 4096, Mock(spec=TrainingObserver))
    return learner


def restore_learner(path, learner):
    with open_checkpoint(path) as checkpoint:
        learner.load_state(checkpoint)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "checkpoint.safetensors"
    save_checkpoint(path, train_learner(make_learner()).save_state())
    return path


def test_registry_covers_every_algorithm():
    assert set(LEARNER_FACTORIES) == set(Algorithm) - {Algorithm.AUTO}


@pytest.mark.parametrize("algo", ["ppo-lagrangian", "cpo", "trpo-lagrangian", "ppo-callback"])
def test_load_state_continues_identically(algo, tmp_path):
    def continue_training(learner):
        # A restart discards the episodes in progress, so discard them in both learners.
        learner.constraints.restore_accounting(learner.constraints.export_accounting())
        learner.model.env.seed(5)
        learner.model._last_obs = None
        weights = torch.cat([p.flatten() for p in train_learner(learner).model.policy.parameters()])
        state = learner.save_state().state
        return weights.tolist(), [state[key] for key in ("multipliers", "total_costs", "return_size")]

    original = train_learner(make_learner(algo))
    assert original.constraints.episode_reward is not None
    save_checkpoint(tmp_path / "saved", original.save_state())
    expected = continue_training(original)
    restored = make_learner(algo)
    restore_learner(tmp_path / "saved", restored)
    assert continue_training(restored) == expected

    policy = restored.export_policy(restored.model.env.unwrapped.games.interface)
    actor = policy.model_copy(update={"action_mode": "mean"}).create_actor(np.random.default_rng(0))
    obs = np.linspace(0, 2, 9, dtype=np.float32)[:, None]
    np.testing.assert_allclose(actor(obs), restored.compute_actions(obs), atol=1e-5)


def rewrite_checkpoint(saved, tensors=dict, **metadata):
    with safetensors.safe_open(saved, "pt") as file:
        metadata = file.metadata() | metadata
    path = saved.with_name("changed.safetensors")
    path.write_bytes(safetensors.torch.save(tensors(safetensors.torch.load(saved.read_bytes())), metadata))
    return path


def test_load_state_newer_or_damaged_checkpoint_raises(saved):
    with pytest.raises(UsageError, match=r"changed\.safetensors has format 6"):
        restore_learner(rewrite_checkpoint(saved, format="6"), make_learner())
    for name, tensor in [
        ("policy.log_std", torch.tensor([np.nan])),
        ("optimizer.1.exp_avg", torch.zeros(3)),
        ("books.table", torch.zeros(7)),
    ]:
        with pytest.raises(UsageError, match=r"changed\.safetensors is damaged"):
            restore_learner(
                rewrite_checkpoint(saved, lambda all, change={name: tensor}: all | change), make_learner()
            )
    truncated = saved.with_name("truncated")
    truncated.write_bytes(saved.read_bytes()[:-1])
    with pytest.raises(UsageError, match="truncated is damaged"):
        restore_learner(truncated, make_learner())


@settings(max_examples=100)
@given(st.data())
def test_load_state_fuzzed_state_raises_or_gives_valid_lambda(saved, data):
    with safetensors.safe_open(saved, "pt") as file:
        state = data.draw(mutate_json(json.loads(file.metadata()["state"])))
    restored = make_learner()
    try:
        restore_learner(rewrite_checkpoint(saved, state=json.dumps(state)), restored)
    except UsageError:
        return
    assert 0 <= restored.constraints.multiplier.first_value < np.inf
