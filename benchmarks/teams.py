"""The duel example: two policies, self-play of one policy, and self-play of two.

python benchmarks/teams.py
"""

import argparse
import tempfile
from pathlib import Path

from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.scalars import read_scalars
from harness import CLI_COMMAND, measure_command, print_table_header, print_table_row

OPTIONS = "--algo=td3-lagrangian", "--processes=1"
CASES = {
    "policies": ("hare_and_tortoise.tscn",),
    "self-play": ("duel.tscn", "--self-play"),
    "both": ("hare_and_tortoise.tscn", "--self-play"),
}


def print_run(case, seed, path):
    scene, *options = CASES[case]
    game = get_example_project() / "duel" / scene
    seconds = measure_command(
        [*CLI_COMMAND, "train", game, *options, *OPTIONS, f"--seed={seed}", "--out", path], (0, 1)
    ).seconds
    for run in RunDirectory(path).list_policies().values() or [RunDirectory(path)]:
        evaluation, ratings = (
            run.load_final_evaluation(),
            read_scalars(run.tensorboard_path).get("self_play/rating"),
        )
        costs = [item.costs["lava"].mean for item in evaluation.opponents.values() or [evaluation]]
        print_table_row(
            case,
            seed,
            run.load_record().settings.policy_name,
            f"{evaluation.policy_steps:,}",
            f"{evaluation.reward.mean:.2f}",
            f"{', '.join(f'{cost:.1f}' for cost in costs)} of {evaluation.costs['lava'].budget:g}",
            "" if ratings is None else f"{ratings[-1, 1]:.0f}",
            evaluation.verdict,
            f"{seconds:.0f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[801, 802, 803])
    parser.add_argument("--out", type=Path, help="Keep the runs in this directory.")
    arguments = parser.parse_args()
    print_table_header("case", "seed", "policy", "steps", "reward", "lava", "rating", "verdict", "seconds")
    with tempfile.TemporaryDirectory() as directory:
        for case in arguments.cases:
            for seed in arguments.seeds:
                print_run(case, seed, Path(arguments.out or directory, f"{case}-{seed}"))


if __name__ == "__main__":
    main()
