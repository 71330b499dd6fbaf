"""An ablation of LagrangianPPO's multiplier: each heuristic is disabled in turn, on tasks with known optima.

A cell is the mean reward and cost over the seeds, as shares of the optimal reward and of the budget.

    python benchmarks/multiplier.py
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from godot_safe_rl.algorithms.on_policy import callback
from godot_safe_rl.constraints import multiplier
from harness import print_table_header, print_table_row
from optimum import SailingTask, ShortcutsTask, run_trial

STEPS = 100_000
TASKS = {
    "shortcuts": ShortcutsTask(),
    "sailing": SailingTask(),
    "sailing at 0.3": SailingTask(0.3),
}


def create_integral_rule(learning_rate, _kp, ki, kd):
    return multiplier.UpdateRule(learning_rate, 0.0, ki, kd)


def compute_linear_error(cost, target):
    return cost / target - 1


ABLATIONS = {
    "nothing": nullcontext(),
    "margin": patch.object(callback, "_MARGIN_STANDARD_ERRORS", 0.0),
    "logarithmic error": patch.object(multiplier, "_compute_relative_error", compute_linear_error),
    "proportional term": patch.object(callback, "UpdateRule", create_integral_rule),
    "budget price": patch.object(callback, "_BUDGET_PRICE", 0.0),
    "run length": patch.object(callback, "_GAIN_SCALE_RANGE", (1.0, 1.0)),
    "saturation": patch.object(multiplier, "_SATURATION_REWARD_FRACTION", math.inf),
}


def run_ablation(ablation, task, seed, steps):
    with ABLATIONS[ablation]:
        return run_trial(TASKS[task], "LagrangianPPO", seed, steps)[:2]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[711])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--ablations", nargs="+", choices=ABLATIONS, default=list(ABLATIONS))
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    print_table_header("without", *args.tasks)
    with ProcessPoolExecutor(args.jobs) as pool:
        rows = {
            ablation: [
                [pool.submit(run_ablation, ablation, task, seed, args.steps) for seed in args.seeds]
                for task in args.tasks
            ]
            for ablation in args.ablations
        }
        for ablation, cells in rows.items():
            means = [np.mean([future.result() for future in futures], axis=0) for futures in cells]
            print_table_row(ablation, *(f"{reward:.0%} / {cost:.0%}" for reward, cost in means))


if __name__ == "__main__":
    main()
