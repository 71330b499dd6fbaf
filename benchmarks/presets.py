"""Three budget presets in one run, against a run for each: the time with audits, and the reward.

python benchmarks/presets.py [--games cart] [--seeds 801 802]
"""

import argparse
import tempfile
from pathlib import Path

from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.storage.run_directory import RunDirectory
from harness import BENCHMARK_DIRECTORY, CLI_COMMAND, measure_command, print_table_header, print_table_row

GAME_ARGUMENTS = {"SafeRLEnv": [], "cart": [BENCHMARK_DIRECTORY.parent / "godot_project/cart/cart.tscn"]}
PRESETS = {
    "SafeRLEnv": {"bold": ["hazard=15", "speed=4"], "careful": ["hazard=2", "speed=0.75"]},
    "cart": {"bold": ["lava=35", "crates=25"], "careful": ["lava=6", "people=10"]},
}


def train_run(game, seed, options, path):
    """Return the run and its seconds."""
    command = [*CLI_COMMAND, "train", *GAME_ARGUMENTS[game], *options, f"--seed={seed}", f"--out={path}"]
    return RunDirectory(path), measure_command(command, statuses=(0, 1)).seconds


def compare_runs(game, seed, directory):
    options = [f"--preset={name}: {', '.join(budgets)}" for name, budgets in PRESETS[game].items()]
    shared_run, shared_seconds = train_run(game, seed, options, directory / "shared")
    for name, budgets in ({DEFAULT_PRESET: []} | PRESETS[game]).items():
        own_run, own_seconds = train_run(game, seed, [f"--budget={b}" for b in budgets], directory / name)
        shared, own = shared_run.get_preset(name).load_final_evaluation(), own_run.load_final_evaluation()
        print_table_row(
            game,
            seed,
            name,
            f"{shared_seconds:.0f} ÷ {own_seconds:.0f} = {shared_seconds / own_seconds:.2f}",
            f"{shared.policy_steps:,}; {own.policy_steps:,}",
            f"{shared.episodes:,}; {own.episodes:,}",
            f"{shared.reward.mean:.2f} ÷ {own.reward.mean:.2f} = {shared.reward.mean / own.reward.mean:.0%}",
            f"{shared.verdict}; {own.verdict}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[801, 802, 803])
    parser.add_argument("--out", type=Path, help="Keep the runs in this directory.")
    args = parser.parse_args()
    print("Each cell has the run of three presets first, then the preset's own run.\n")
    print_table_header("game", "seed", "preset", "seconds", "steps", "audited episodes", "reward", "verdict")
    with tempfile.TemporaryDirectory() as directory:
        for seed in args.seeds:
            for game in args.games:
                compare_runs(game, seed, Path(args.out or directory, f"{game}-{seed}"))


if __name__ == "__main__":
    main()
