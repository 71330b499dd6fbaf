"""SafeRLEnv under several hazard budgets with default settings, and the cost incurred during training.

The last policy of each run is evaluated with sampled actions, on 1,000 fresh episodes.

    python benchmarks/budgets.py
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from godot_safe_rl import CPO, GodotSafeWrapper, LagrangianPPO, defaults
from godot_safe_rl.algorithms.conversion import convert_to_policy
from godot_safe_rl.audit.auditor import Auditor
from godot_safe_rl.training.game_source import GameSource

EPISODE_STEPS = 200
CONFIGURATIONS = [(LagrangianPPO, 2), (LagrangianPPO, 5), (LagrangianPPO, 20), (LagrangianPPO, 80), (CPO, 5)]


class ExcessCostCallback(BaseCallback):
    """Sums, over windows of one episode per agent, the hazard cost in excess of the budget."""

    def __init__(self, budget):
        super().__init__()
        self.budget, self.window_cost, self.total = budget, 0.0, 0.0

    def _on_step(self):
        costs = self.locals["costs"][:, 0]
        self.window_cost += costs.sum()
        if self.n_calls % EPISODE_STEPS == 0:
            self.total += max(0.0, self.window_cost - self.budget * len(costs))
            self.window_cost = 0.0
        return True


def run_trial(algorithm, budget, seed):
    torch.set_num_threads(1)
    with closing(GodotSafeWrapper(processes=1)) as env:
        model = algorithm("MlpPolicy", env, constraint_threshold=env.budgets | {"hazard": budget}, seed=seed)
        excess_cost = ExcessCostCallback(budget)
        model.learn(defaults.STEPS, callback=excess_cost)
        policy = convert_to_policy(model, env.games.interface, model.constraint_threshold)
    target = GameSource(None, None, None).create_audit_target(None)
    auditor = Auditor(target, model.constraints.budgets, defaults.AUDIT_EPISODES)
    audit = auditor.audit_policy(policy, seed + 10**6)
    hazard, speed = audit.costs.values()
    return (
        audit.reward.mean,
        hazard.mean,
        speed.mean,
        excess_cost.total / 1000,
        audit.is_within_budgets,
        len(model.diagnosis),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[301, 302, 303, 304, 305])
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    print(
        "| algorithm | hazard budget | reward | hazard | speed | overspent, thousands | `within` | findings |"
    )
    print("| --- " * 8 + "|")
    with ProcessPoolExecutor(args.jobs) as pool:
        rows = {row: [pool.submit(run_trial, *row, seed) for seed in args.seeds] for row in CONFIGURATIONS}
        for (algorithm, budget), futures in rows.items():
            *metrics, within_flags, finding_counts = np.transpose([future.result() for future in futures])
            cells = [f"{column.mean():.3g} ({column.min():.3g} to {column.max():.3g})" for column in metrics]
            cells += [f"{within_flags.sum():.0f} of {len(within_flags)}", f"{finding_counts.sum():.0f}"]
            print("|", " | ".join([algorithm.__name__, str(budget), *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
