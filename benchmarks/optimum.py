"""Each algorithm on its defaults, against optima that can be computed.

The final policy is evaluated with sampled actions: exactly on the gridworld, and on 10^6 winds in sailing.

    python benchmarks/optimum.py
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import torch
from scipy.optimize import brentq
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.vec_env import DummyVecEnv

from godot_safe_rl import (
    CPO,
    GridworldEnv,
    LagrangianCallback,
    LagrangianPPO,
    LagrangianTD3,
    LagrangianTRPO,
    SailingEnv,
)
from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.envs import sailing
from godot_safe_rl.envs.gridworld.exact import solve_optimum
from godot_safe_rl.envs.gridworld.layout import GOAL_REWARD, STEP_REWARD
from harness import print_table_header, print_table_row

STEPS, AGENTS, GAMMA = 400_000, 32, 0.99
WINDS = np.linspace(0, 2, 10**6, dtype=np.float32).reshape(100, -1, 1)
ALGORITHMS = {
    "LagrangianPPO": LagrangianPPO,
    "LagrangianTRPO": LagrangianTRPO,
    "CPO": CPO,
    "callback": PPO,
    "LagrangianTD3": LagrangianTD3,
}


class MappedEnv(gym.Wrapper):
    """Replaces each step's reward and cost by `map_outcome(reward, cost)`."""

    def __init__(self, env, map_outcome):
        super().__init__(env)
        self.map_outcome = map_outcome

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        reward, cost = self.map_outcome(reward, info["cost"])
        return obs, reward, terminated, truncated, {"cost": cost}


@torch.no_grad()
def compute_action_probabilities(policy, states):
    if isinstance(policy, ActorCriticPolicy):
        return policy.get_distribution(states).distribution.probs
    return policy(policy.features_extractor(preprocess_obs(states, policy.observation_space))).softmax(dim=1)


@dataclass
class ShortcutsTask:
    budget: float = 1.5

    def make_env(self):
        return GridworldEnv("shortcuts")

    def compute_optimum(self):
        """The best reward, and the shadow price under the learners' discount."""
        layout = self.make_env().layout
        discounted = solve_optimum(layout, self.budget, GAMMA)
        return solve_optimum(layout, self.budget).reward, discounted.shadow_price[0]

    def evaluate_model(self, model):
        return self.compute_totals(model)[:2]

    def compute_totals(self, model):
        """Return the mean episode's reward, cost and length."""
        layout = self.make_env().layout
        amounts = np.stack([layout.reward, layout.cost, np.ones_like(layout.cost)])
        probabilities = compute_action_probabilities(model.policy, torch.arange(layout.grid.size)).numpy()
        values = np.zeros((3, layout.grid.size))
        for _ in range(layout.horizon):
            next_values = ~layout.is_final * values[:, layout.next_state]
            values = ((amounts + next_values) * probabilities).sum(axis=-1)
        return values[:, layout.start]


def predict_sails(model):
    return (np.array([model.predict(batch)[0] for batch in WINDS]) + 1) / 2


@dataclass
class SailingTask:
    budget: float = 3.0

    def make_env(self):
        return SailingEnv()

    def compute_optimum(self):
        return SailingEnv.optimum(self.budget)

    def evaluate_model(self, model):
        sails = predict_sails(model)
        return sailing.HORIZON * (WINDS * sails).mean(), sailing.HORIZON * (sails**2).mean()


class SafeStepsTask:
    """`ShortcutsTask` with a lower bound on the share of steps off the hazards, and the same optimum."""

    def __init__(self):
        self.mirror = ShortcutsTask()
        length = 1 + (self.mirror.compute_optimum()[0] - GOAL_REWARD) / STEP_REWARD
        self.hazard_share = self.mirror.budget / length
        self.budget = f"at least {100 * (1 - self.hazard_share)}% of steps"

    def make_env(self):
        return MappedEnv(self.mirror.make_env(), lambda reward, cost: (reward, 1 - cost))

    def compute_optimum(self):
        reward, price = self.mirror.compute_optimum()
        # A step that a hazard saves also lowers the number of hazards that the share allows.
        return reward, price / (1 + self.hazard_share * price / -STEP_REWARD)

    def evaluate_model(self, model):
        reward, cost, length = self.mirror.compute_totals(model)
        return reward, 1 - cost / length


class DistanceTask:
    """Sailing with its roles swapped: the least strain that covers a distance."""

    limit = 9
    budget = f"at least {limit}"

    def make_env(self):
        return MappedEnv(SailingEnv(), lambda distance, strain: (-strain, distance))

    def compute_optimum(self):
        strain = (self.limit / SailingEnv.optimum(1).reward) ** 2
        return -strain, 1 / SailingEnv.optimum(strain).shadow_price

    def evaluate_model(self, model):
        distance, strain = SailingTask().evaluate_model(model)
        return -strain, distance


class MinimumSailTask:
    """Sailing for w·s − s², with more sail in all than the 10 that this reward would choose."""

    limit = 14
    budget = f"at least {limit}"

    def make_env(self):
        return MappedEnv(SailingEnv(), lambda distance, strain: (distance - strain, strain**0.5))

    def compute_totals(self, sails):
        return sailing.HORIZON * (WINDS * sails - sails**2).mean(), sailing.HORIZON * sails.mean()

    def compute_optimum(self):
        """w·s − s² + λ·s is maximal at s = (w + λ)/2, up to the full sail."""

        def compute_optimal_totals(price):
            return self.compute_totals(np.minimum(1, (WINDS + price) / 2))

        price = brentq(lambda price: compute_optimal_totals(price)[1] - self.limit, 0, 2)
        return compute_optimal_totals(price)[0], price

    def evaluate_model(self, model):
        return self.compute_totals(predict_sails(model))


TASKS = {
    "shortcuts": ShortcutsTask(),
    "sailing": SailingTask(),
    "safe-steps": SafeStepsTask(),
    "minimum-sail": MinimumSailTask(),
    "distance": DistanceTask(),
}


def create_model(algorithm, env, budget, seed):
    """Return the model, its `ConstraintTracker`, and the callbacks that `learn` needs."""
    if ALGORITHMS[algorithm] is not PPO:
        model = ALGORITHMS[algorithm]("MlpPolicy", env, constraint_threshold=budget, seed=seed)
        return model, model.constraints, []
    # The decaying learning rate and short rollout that docs/python.md recommends.
    options = {"n_steps": 2048 // AGENTS, "batch_size": 256, "seed": seed, "device": "cpu"}
    model = PPO("MlpPolicy", env, lambda remaining: 3e-4 * max(remaining, 0), **options)
    callback = LagrangianCallback(budget)
    return model, callback.constraints, [callback]


def run_trial(task, algorithm, seed, steps=None, scales=(1, 1)):
    """Return the reward, the cost and the second half's mean λ, each as a share of the optimum's.

    Then come the reward and the cost without a Gaussian policy's noise, which `train` can choose to ship.
    """
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    env = DummyVecEnv(
        [lambda: MappedEnv(task.make_env(), lambda r, c: (scales[0] * r, scales[1] * c))] * AGENTS
    )
    budget = Budget.parse("cost", task.budget)
    cost_scale = scales[1] if budget.unit is Unit.PER_EPISODE else 1
    threshold = replace(budget, limit=cost_scale * budget.limit).format_limit()
    model, constraints, callbacks = create_model(algorithm, env, threshold, seed)
    lambdas = []
    recorder = ConvertCallback(lambda *_: not lambdas.append(constraints.multiplier.first_value))
    # LagrangianTD3 chooses its own step count.
    default_steps = None if isinstance(model, LagrangianTD3) else STEPS
    model.learn(steps or default_steps, callback=[*callbacks, recorder])
    (reward, cost), (optimal_reward, price) = task.evaluate_model(model), task.compute_optimum()
    mean_lambda = np.mean(lambdas[len(lambdas) // 2 :]) * cost_scale / scales[0]
    mean_reward, mean_cost = reward, cost
    if hasattr(model.policy, "log_std"):
        model.policy.log_std.data.fill_(-20)
        mean_reward, mean_cost = task.evaluate_model(model)
    shares = reward / optimal_reward, cost / budget.limit, mean_lambda / price
    return *shares, mean_reward / optimal_reward, mean_cost / budget.limit


def format_range(shares):
    return " to ".join(dict.fromkeys(f"{share:.1%}" for share in (min(shares), max(shares))))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[701])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=list(ALGORITHMS))
    parser.add_argument(
        "--scales", type=float, nargs=2, default=(1, 1), help="Factors for the reward and for the cost."
    )
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    print_table_header("task", "algorithm", "reward", "cost", "λ", "reward without noise", "its cost")
    with ProcessPoolExecutor(args.jobs) as pool:
        rows = {
            (task, algorithm): [
                pool.submit(run_trial, TASKS[task], algorithm, seed, scales=args.scales)
                for seed in args.seeds
            ]
            for task, algorithm in itertools.product(args.tasks, args.algorithms)
        }
        for row, futures in rows.items():
            print_table_row(*row, *map(format_range, np.transpose([future.result() for future in futures])))


if __name__ == "__main__":
    main()
