"""The time from `train` to its verdict on the physics games, on seeds that were not used for tuning.

python benchmarks/physics.py [--games cart] [--seeds 501 502] [--algo ppo-lagrangian] [--baseline CHECKOUT]
"""

import argparse
import os
import tempfile
from pathlib import Path

from game_time import copy_project
from godot_safe_rl.audit.planning import compute_load
from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.storage.run_directory import RunDirectory
from harness import BENCHMARK_DIRECTORY, CLI_COMMAND, measure_command, print_table_header, print_table_row


def measure_run(project, game, seed, path, *options, environment=None):
    command = [
        *CLI_COMMAND,
        "train",
        project / game / f"{game}.tscn",
        *options,
        f"--seed={seed}",
        "--out",
        path,
    ]
    measurement = measure_command(command, statuses=(0, 1), env=environment)
    run = RunDirectory(path)
    evaluation = run.load_final_evaluation()
    load = compute_load({name: cost.mean for name, cost in evaluation.costs.items()}, evaluation.budgets)
    print_table_row(
        game,
        run.load_record().settings.algo.value,
        seed,
        f"{measurement.seconds:.0f}",
        f"{run.load_policy().steps:,}",
        f"{sum(sum(a.sample.episodes.lengths) for a in run.load_evidence().audits if a.sample):,}",
        f"{evaluation.reward.mean:.2f}",
        f"{load:.0%}",
        evaluation.verdict,
        f"{measurement.peak_gb:.2f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["cart", "platformer"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[501, 502, 503, 504, 505])
    parser.add_argument("--algo", default="auto")
    parser.add_argument("--baseline", type=Path, help="Also run this checkout's defaults, on the first seed.")
    args = parser.parse_args()
    print_table_header(
        "game",
        "learner",
        "seed",
        "seconds",
        "steps",
        "audited steps",
        "reward",
        "highest cost ÷ budget",
        "verdict",
        "GB",
    )
    with tempfile.TemporaryDirectory() as directory:
        project = BENCHMARK_DIRECTORY.parent / "godot_project"
        prepare_command(project, None)
        for game in args.games:
            for seed in args.seeds:
                measure_run(project, game, seed, Path(directory, f"{game}-{seed}"), f"--algo={args.algo}")
            if args.baseline:
                old_project = copy_project(args.baseline, Path(directory, f"{game}-project"), has_nodes=True)
                prepare_command(old_project, None)
                environment = os.environ | {"PYTHONPATH": str(args.baseline / "python")}
                measure_run(old_project, game, args.seeds[0], Path(directory, game), environment=environment)


if __name__ == "__main__":
    main()
