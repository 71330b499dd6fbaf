"""Every learner respects the action mask. The game charges `forbidden` if one does not."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
from gymnasium import spaces

from godot_safe_rl.algorithms.common.feature_mask import FeatureMask
from godot_safe_rl.algorithms.common.features import NormalisedFeatures
from godot_safe_rl.algorithms.learner import TrainingObserver
from godot_safe_rl.algorithms.registry import create_learner
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.storage.settings import Algorithm, Settings

# The best allowed choices of an episode's four steps.
BEST_CHOICES = [3, 2, 4, 3]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:λ moves once")
@pytest.mark.filterwarnings("ignore:The cost .forbidden. has never fired")
@pytest.mark.parametrize(
    ("algo", "mixed"),
    [
        *(
            (algo, "")
            for algo in ("td3-lagrangian", "ppo-lagrangian", "cpo", "trpo-lagrangian", "ppo-callback")
        ),
        ("td3-lagrangian", 1),
        ("ppo-callback", 1),
    ],
)
def test_learner_with_mask_finds_best_allowed_choices(launch_case, algo, mixed):
    env = launch_case("recall", agents=32, mixed=mixed, action_repeat=1)
    learner = create_learner(env, Settings(Algorithm(algo), 1, 0), [Budget("forbidden", 1)], "cpu")
    learner.learn(10_240, Mock(spec=TrainingObserver))
    assert learner.constraints.total_costs["forbidden"] == 0
    policy = learner.export_policy(env.games.interface).model_copy(update={"action_mode": "mean"})
    actor, obs, choices = policy.create_actor(np.random.default_rng(0)), env.reset(), []
    for _ in BEST_CHOICES:
        np.testing.assert_allclose(actor(obs), learner.compute_actions(obs), atol=1e-3)
        obs, rewards, _, _ = env.step(actor(obs))
        choices.append(rewards[0])
    assert choices == BEST_CHOICES


@pytest.mark.parametrize(("mean", "gain"), [(0, 1), (1, 1), (0.3, 2), (1e-6, 1e3), (1 - 1e-6, 1e3)])
def test_feature_mask_at_any_normalisation_recovers_mask(mean, gain):
    space = spaces.Dict({"a": spaces.Box(0, 1, (1,)), "action_mask": spaces.MultiBinary(2)})
    extractor = NormalisedFeatures(space)
    extractor.mean.fill_(mean)
    extractor.gain.fill_(gain)
    features = extractor.encode_rows(torch.tensor([[0.0, 1, 0], [1, 0, 1]]))
    outputs = FeatureMask(space, spaces.Discrete(2), extractor).mask_outputs(torch.zeros(2, 2), features)
    assert outputs.softmax(dim=1).tolist() == [[1, 0], [0, 1]]
