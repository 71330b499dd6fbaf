"""Time to the same reward within budget on the cart: `LagrangianTD3` against OmniSafe's TD3Lag and SACLag.

    python benchmarks/off_policy_race.py --omnisafe PYTHON [--seeds 701] [--peers TD3Lag]

One learner runs at a time, with the same games, agent count and budget. A run ends by the rule in
trials/policy_monitor.py.
"""

import argparse
import math
import statistics
import sys
from pathlib import Path
from typing import Any

from godot_safe_rl.engine.project import prepare_command
from harness import print_table_header, print_table_row, run_trial
from speed import TIMEOUT_FACTOR, log_message
from trials.policy_monitor import CART, COST_NAME

TARGET_REWARD = 13.5
"""About 95% of the best reward within budget in the tuning runs."""
OWN_NAME = "LagrangianTD3"
OWN_TIMEOUT_SECONDS = 600
_COLUMN_DIGITS = {"seconds": 1, "cpu_seconds": 1, "steps": 0, "reward": 2, "cost": 1}

_NETWORK = {"hidden_sizes": [64, 64], "lr": 2e-3}
_ALGORITHM_CONFIG = {
    # For each of the 64 agents, so 256 rows in all.
    "batch_size": 4,
    "gamma": 0.95,
    "polyak": 0.02,
    "start_learning_steps": 4096,
    "warmup_epochs": 4,
    "obs_normalize": True,
    "cost_normalize": False,
}
# `update_iters` is the number of updates after one step of all 64 agents.
_ALGORITHM_OVERRIDES = {
    "TD3Lag": {"update_iters": 8, "exploration_noise": 0.3},
    "SACLag": {"update_iters": 4, "alpha": 0.005},
}
PEER_CONFIGS = {
    name: {
        "algo_cfgs": _ALGORITHM_CONFIG | overrides,
        "model_cfgs": {"actor": _NETWORK, "critic": _NETWORK},
        "lagrange_cfgs": {"lagrangian_multiplier_init": 0.03, "lambda_lr": 2e-5},
    }
    for name, overrides in _ALGORITHM_OVERRIDES.items()
}
"""OmniSafe's `custom_cfgs`, chosen for this game on seeds 0 to 2. The initial λ is near its final value."""


def measure_time_to_target(name: str, module: str, seed: int, **options: Any) -> float:
    """Print the run's last evaluation. Returns its seconds, or infinity if it missed the target."""
    evaluations, _ = run_trial(module, "train_on_cart", seed=seed, **options)
    for item in evaluations:
        log_message("{seconds:.1f} s, {steps:,} steps: reward {reward:.2f}, cost {cost:.1f}".format(**item))
    last = evaluations[-1]
    print_table_row(
        name,
        seed,
        "yes" if last["has_reached_target"] else "no",
        *(f"{last[key]:,.{digits}f}" for key, digits in _COLUMN_DIGITS.items()),
    )
    return last["seconds"] if last["has_reached_target"] else math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--omnisafe", type=Path, default=sys.executable, help="A Python that has OmniSafe and this package."
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[701, 702, 703])
    parser.add_argument("--peers", nargs="*", choices=PEER_CONFIGS, default=list(PEER_CONFIGS))
    parser.add_argument("--reward", type=float, default=TARGET_REWARD, help="The target.")
    parser.add_argument(
        "--timeout", type=float, default=math.inf, help=f"A peer's seconds, if under {TIMEOUT_FACTOR}× ours."
    )
    args = parser.parse_args()
    prepare_command(CART.game, None)
    print_table_header("learner", "seed", "reached", "seconds", "CPU seconds", "steps", "reward", COST_NAME)
    own_seconds = statistics.median(
        measure_time_to_target(OWN_NAME, "safe_rl", seed, reward=args.reward, timeout=OWN_TIMEOUT_SECONDS)
        for seed in args.seeds
    )
    if math.isinf(own_seconds):
        sys.exit(f"{OWN_NAME} did not reach --reward={args.reward} on more than half of the seeds.")
    timeout = min(args.timeout, TIMEOUT_FACTOR * own_seconds)
    peer_options = {"python": str(args.omnisafe), "reward": args.reward, "timeout": timeout}
    peer_seconds = {
        name: statistics.median(
            measure_time_to_target(
                name, "omnisafe", seed, algorithm=name, config=PEER_CONFIGS[name], **peer_options
            )
            for seed in args.seeds
        )
        for name in args.peers
    }
    print(f"\nMedian seconds to a reward of {args.reward} within budget:\n{OWN_NAME}: {own_seconds:.1f}")
    for name, seconds in peer_seconds.items():
        prefix, seconds = ("over ", timeout) if math.isinf(seconds) else ("", seconds)
        print(f"{name}: {prefix}{seconds:.1f}, which is {prefix}{seconds / own_seconds:.1f}× as long")


if __name__ == "__main__":
    main()
