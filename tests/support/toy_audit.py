"""Episodes, a policy and a batched environment for the audit's tests."""

import numpy as np

from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.step import Step


def make_episodes(costs, violations=None, lengths=None, agent_count=64):
    """Episodes with the cost `lava`, played in rounds by `agent_count` agents in four processes."""
    costs = np.ravel(costs).astype(float)
    indices, agents = np.divmod(np.arange(len(costs)), agent_count)
    ones = np.ones(len(costs), dtype=int)
    return Episodes(
        1.0 * ones,
        ones if lengths is None else lengths,
        ones > 0,
        {"lava": costs},
        {"lava": 1.0 * (costs > 0) if violations is None else violations},
        agents,
        indices,
        agents * 4 // agent_count,
    )


def make_constant_policy(mean, std=0.0, limit=1.0):
    interface = {
        "observations": [{"name": "obs", "size": [1]}],
        "actions": [{"name": "action", "size": 1, "action_type": "continuous"}],
        "action_repeat": 1,
    }
    return Policy(
        interface=interface,
        normalisation={"mean": [0], "gain": [1], "clip": 10},
        layers=[{"weight": [[0]], "bias": [mean]}],
        std=[std],
        action_mode="sampled" if std else "mean",
        budgets={"lava": limit},
        steps=0,
    )


class RandomLengthEnv:
    """Samples episode lengths from `lengths`. The reward is the action, and the cost `cost(action)`."""

    num_envs = 100

    def __init__(self, lengths=(1,), cost=np.ones_like):
        self.lengths, self.cost = lengths, cost

    def reset(self, seed=None):
        self.rng = np.random.default_rng(seed)
        self.remaining_steps = self.rng.choice(self.lengths, self.num_envs)
        return np.zeros((self.num_envs, 1), np.float32)

    def step(self, actions):
        self.remaining_steps -= 1
        dones = self.remaining_steps == 0
        self.remaining_steps[dones] = self.rng.choice(self.lengths, dones.sum())
        obs = np.zeros((self.num_envs, 1), np.float32)
        return Step(obs, actions[:, 0], {"lava": self.cost(actions[:, 0])}, dones, dones, obs[dones])
