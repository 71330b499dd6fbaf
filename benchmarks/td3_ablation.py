"""LagrangianTD3 with one heuristic removed at a time, in short runs on the real games.

The runs end at different costs, so the score charges each cost at a fixed price, near a full run's final λ.

    python benchmarks/td3_ablation.py [--game platformer] [--seeds 0 1 2] [--variants "no weight decay"]
"""

import argparse
import warnings
from contextlib import ExitStack, closing
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from godot_safe_rl import GodotSafeWrapper, LagrangianTD3
from godot_safe_rl.algorithms.common.vec_env import step_arrays
from godot_safe_rl.algorithms.off_policy.mlp import Mlp
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.errors import TrainingWarning
from harness import print_table_header, print_table_row

AGENT_COUNT, EPISODES_PER_AGENT, EVALUATION_SEED = 64, 3, 99
VARIANTS = {
    "none": {},
    "AdamW, not SOAP": {"optimizer._PROJECTED_SIZES": ()},
    "no first λ": {"lambda_prior._ELASTICITY": 0},
    "constant learning rate": {"schedule._FINAL_RATE_FACTOR": 1},
    "constant noise": {"schedule._FINAL_NOISE": 0.45},
    "no cost tolerance": {"schedule._INITIAL_COST_TOLERANCE": 0},
    "one-step returns": {"hyperparameters._WINDOW_FRACTION": 0},
    "no layer normalisation": {"updates.Mlp": lambda layers, **_: Mlp(layers, has_layer_norm=False)},
    "no weight decay": {"updates._WEIGHT_DECAY": 0},
    "no output penalty": {"updates._OUTPUT_PENALTY": 0},
    "equal loss weights": {"updates._VARIANCE_RATE": 0, "updates._COST_LOSS_WEIGHT": 1},
    "no entropy bonus": {"action_heads._TEMPERATURE": 0},
    "no longer horizon": {"hyperparameters._MAX_DISCRETE_HORIZON": 0},
}
"""A key is MODULE.NAME in `godot_safe_rl.algorithms.off_policy`."""
DISCRETE_VARIANTS = ["no entropy bonus", "no longer horizon"]


class Game(NamedTuple):
    scene: str
    cost_prices: dict[str, float]
    variants: list[str]


GAMES = {
    "SafeRLEnv": Game(
        "main.tscn", {"hazard": 0.1, "speed": 0.5}, [v for v in VARIANTS if v not in DISCRETE_VARIANTS]
    ),
    "platformer": Game(
        "platformer/platformer.tscn",
        {"enemy": 0.12, "spikes": 0.1},
        ["none", "no output penalty", *DISCRETE_VARIANTS],
    ),
}


def train_variant(env, changes, seed, step_count):
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.enter_context(patch(f"godot_safe_rl.algorithms.off_policy.{name}", value))
        env.seed(seed)
        return LagrangianTD3("MlpPolicy", env, seed=seed).learn(step_count)


def evaluate_model(env, model, cost_names):
    """Return the episode means of the reward and of each cost."""
    env.seed(EVALUATION_SEED)
    obs, totals, episode_counts = env.reset(), 0, np.zeros(env.num_envs)
    while (is_counted := episode_counts < EPISODES_PER_AGENT).any():
        step, _ = step_arrays(env, model.predict(obs)[0], cost_names)
        totals += np.array([step.rewards, *(step.costs[name] for name in cost_names)]) @ is_counted
        obs, episode_counts = step.obs, episode_counts + step.dones
    return totals / (EPISODES_PER_AGENT * env.num_envs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", choices=GAMES, default="SafeRLEnv")
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13])
    parser.add_argument("--steps", type=int, default=96_000)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS)
    args = parser.parse_args()
    scene, prices, variants = GAMES[args.game]
    warnings.simplefilter("ignore", TrainingWarning)
    print_table_header("change", "score", "each seed", "reward", *prices)
    with closing(GodotSafeWrapper(get_example_project() / scene, agents=AGENT_COUNT, processes=1)) as env:
        for name in args.variants or variants:
            models = (train_variant(env, VARIANTS[name], seed, args.steps) for seed in args.seeds)
            results = np.array([evaluate_model(env, model, list(prices)) for model in models])
            scores = results[:, 0] - results[:, 1:] @ list(prices.values())
            seed_scores = ", ".join(f"{score:.1f}" for score in scores)
            means = (f"{mean:.1f}" for mean in results.mean(axis=0))
            print_table_row(name, f"{scores.mean():.1f}", seed_scores, *means)


if __name__ == "__main__":
    main()
