import numpy as np
import pytest

from godot_safe_rl.policy.file import Policy
from support.policy_data import MINIMAL_POLICY, SHARPENED_POLICY


@pytest.mark.parametrize("case", ["corridor", "counter"])
def test_actor_of_converted_model_matches_model_actions(launch_case, case):
    from godot_safe_rl import LagrangianPPO
    from godot_safe_rl.algorithms.conversion import convert_to_policy

    env = launch_case(case, agents=64)
    policy_type = "MultiInputPolicy" if case == "corridor" else "MlpPolicy"
    model = LagrangianPPO(policy_type, env, constraint_threshold=1, n_steps=16, seed=0).learn(2048)
    policy = Policy.model_validate_json(convert_to_policy(model, env.games.interface, {}).model_dump_json())
    rng = np.random.default_rng(0)
    obs = model.rollout_buffer.observations
    mean_actions = policy.model_copy(update={"action_mode": "mean"}).create_actor(rng)(obs)
    np.testing.assert_allclose(
        mean_actions.ravel(), model.predict(obs, deterministic=True)[0].ravel(), atol=1e-5
    )
    policy_actions, model_actions = policy.create_actor(rng)(obs), model.predict(obs)[0]
    assert (policy_actions.mean(), policy_actions.std()) == pytest.approx(
        (model_actions.mean(), model_actions.std()), abs=0.1
    )


def test_actor_with_discrete_actions_samples_softmax():
    # The logits are −3 and −2.
    choices = Policy(**MINIMAL_POLICY).create_actor(np.random.default_rng(0))(np.full((20_000, 1), 2.0))
    assert choices.mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.01)


def test_actor_with_sharpening_uses_both_powers_and_changes_digest():
    # 1⁴ is more than 1¹⁶ ÷ 100, and 2⁴ is less than 2¹⁶ ÷ 100.
    policy = Policy(**SHARPENED_POLICY)
    assert policy.create_actor(np.random.default_rng(0))(np.array([[2.0], [4.0]])).tolist() == [[1], [0]]
    other = Policy(**SHARPENED_POLICY | {"sharpening": {"mean": [0], "gain": [1], "clip": 2}})
    assert policy.compute_digest() != other.compute_digest()
