"""Models and policies with random weights, for each kind of action."""

import gymnasium as gym
import numpy as np

from godot_safe_rl.specs.interface import Interface

ACTIONS = {
    "continuous": [("z", 2, "continuous"), ("a", 1, "continuous")],
    "discrete": [("a", 5, "discrete")],
    "several": [("z", 3, "discrete"), ("a", 6, "discrete")],
    "mixed": [("z", 2, "continuous"), ("a", 5, "discrete")],
}


def make_interface(kind, observations=(("név", 19), ("b", 3))):
    return Interface(
        observations=[{"name": name, "size": [size]} for name, size in observations],
        actions=[dict(zip(("name", "size", "action_type"), a, strict=True)) for a in ACTIONS[kind]],
        action_repeat=4,
    )


def make_random_model(interface, style="ours", **options):
    """Create a model whose outputs sometimes exceed the action bounds.

    `style` is "ours" for LagrangianPPO, "sharpened" for LagrangianPPO with SharpenedFeatures, or "plain" for
    SB3's PPO with tanh activations and VecNormalize.
    """
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    from godot_safe_rl import LagrangianPPO, SharpenedFeatures

    env = gym.Env()
    env.observation_space, env.action_space = (
        interface.build_observation_space(),
        interface.build_action_space(),
    )
    env, kind = (
        DummyVecEnv([lambda: env]),
        "MultiInputPolicy" if len(interface.observations) > 1 else "MlpPolicy",
    )
    rng = np.random.default_rng(0)
    if style == "plain":
        env = VecNormalize(env)
        for statistics in env.obs_rms.values() if isinstance(env.obs_rms, dict) else [env.obs_rms]:
            statistics.update(rng.normal(3, 2, (9, *statistics.mean.shape)))
        model = PPO(kind, env, seed=0, policy_kwargs={"net_arch": [21, 10, 7], **options})
    else:
        options |= {"features_extractor_class": SharpenedFeatures} if style == "sharpened" else {}
        model = LagrangianPPO(kind, env, constraint_threshold=1, seed=0, policy_kwargs=options)
        if style == "sharpened":
            model.policy.features_extractor.low += torch.rand(interface.input_size)
            model.policy.features_extractor.stretch += torch.rand(interface.input_size) / 5
        model.policy.features_extractor.mean += 3
        model.policy.features_extractor.gain /= 2
    torch.nn.init.normal_(model.policy.action_net.weight, std=0.3)
    return model


def sample_observations(interface, count):
    """Return concatenated rows, with outliers that get clipped, and the same values by observation name."""
    rows = (3 + 2 * np.random.default_rng(1).standard_t(2, (count, interface.input_size))).astype(np.float32)
    split_indices = np.cumsum([o.width for o in interface.observations])[:-1]
    return rows, interface.to_obs(np.split(rows, split_indices, axis=1))


def compute_torch_outputs(model, obs):
    import torch

    normaliser, network = model.get_vec_normalize_env(), model.policy
    tensor, _ = network.obs_to_tensor(normaliser.normalize_obs(obs) if normaliser else obs)
    with torch.no_grad():
        return network.action_net(
            network.mlp_extractor.forward_actor(network.extract_features(tensor))
        ).numpy()


def compute_python_actions(policy, obs):
    """Return the rows sent to a game: one for each agent, with an index for each discrete action."""
    actions = policy.create_actor(np.random.default_rng(0))(obs)
    return policy.interface.to_action_rows(actions, len(actions))


def assert_same_distribution(first, second):
    """Compare the mean and standard deviation of two large samples of actions."""
    np.testing.assert_allclose(first.mean(axis=0), second.mean(axis=0), atol=0.06)
    np.testing.assert_allclose(first.std(axis=0), second.std(axis=0), atol=0.06)
    assert first.std(axis=0).min() > 0.1
