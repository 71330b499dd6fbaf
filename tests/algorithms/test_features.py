import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import CPO, LagrangianPPO, NormalisedFeatures, SharpenedFeatures
from godot_safe_rl.algorithms.common.features import PEAK, select_features_extractor
from support.envs import ThrottleEnv


class WideObservationEnv(ThrottleEnv):
    observation_space = Box(0, 1, (40,))

    def get_observation(self):
        return self.np_random.random(40, np.float32)


@given(st.integers(0, 99), st.integers(1, 29), st.floats(1e-3, 1e3), st.floats(-5, 5))
def test_sharpening_is_invariant_to_units_and_batching(seed, split_index, scale, shift):
    positions = torch.rand(30, 2, generator=torch.Generator().manual_seed(seed))
    positions = (positions - positions.amin(0)) / (positions.amax(0) - positions.amin(0))
    rows = (positions + shift) * scale
    features = SharpenedFeatures(Box(-np.inf, np.inf, (2,)))
    features.update_statistics(rows[:split_index])
    features.update_statistics(rows[split_index:])
    scaled = (positions - positions.mean(0)) / positions.std(0, correction=0) / 2
    expected = torch.hstack([scaled, (PEAK * positions) ** 4, (PEAK * positions) ** 16])
    torch.testing.assert_close(features(rows), expected, rtol=1e-3, atol=1e-3)


def test_sharpening_flags_constants_and_outliers_stay_bounded():
    features = SharpenedFeatures(Box(-np.inf, np.inf, (3,)))
    features.update_statistics(torch.tensor([[0, 9.81, 0], [1, 9.81, 2], [0, 9.81, 1]]))
    powers = features(torch.tensor([[1, 9.82, 1e9]]))[0, 3:]
    assert powers.tolist() == pytest.approx([0, 0, PEAK**4, 0, 0, PEAK**16])


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (Box(0, 1, (31,)), NormalisedFeatures),
        (Box(0, 1, (257,)), NormalisedFeatures),
        (Discrete(50), NormalisedFeatures),
        (Dict(a=Box(0, 1, (4, 4)), b=Box(0, 1, (16,))), SharpenedFeatures),
    ],
)
def test_select_features_extractor_depends_on_float_count(space, expected):
    assert select_features_extractor(space) is expected


@pytest.mark.parametrize("algorithm", [LagrangianPPO, CPO])
def test_sharpened_model_uses_lower_rate_and_round_trips(algorithm, tmp_path):
    def make_model(**options):
        return algorithm("MlpPolicy", WideObservationEnv(), constraint_threshold=1, n_steps=64, **options)

    plain = {"features_extractor_class": NormalisedFeatures}
    rates = [
        m.lr_schedule(1)
        for m in (make_model(), make_model(policy_kwargs=plain), make_model(learning_rate=0.01))
    ]
    assert rates == pytest.approx([1e-3, 3e-3, 0.01])
    trained = make_model().learn(128)
    trained.save(tmp_path / "model")
    obs = np.linspace(0, 1, 40, dtype=np.float32)
    loaded = algorithm.load(tmp_path / "model")
    assert loaded.predict(obs, deterministic=True)[0] == trained.predict(obs, deterministic=True)[0]
