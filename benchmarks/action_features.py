"""The examples of the action filter, action masks and stacked observations, with and without each feature.

Each row is one `train` run and its audit. A variant without a feature edits a copy of the example project.

    python benchmarks/action_features.py
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.scalars import read_scalars
from harness import CLI_COMMAND, measure_command, print_table_header, print_table_row


class Variant(NamedTuple):
    scene: str
    options: str
    edit: tuple[str, str, str] | None = None
    """A file of the project, a text in it, and its replacement."""


FILTER_OPTIONS = "--steps 200000 --agents 64"
VAULT_OPTIONS = "--steps 40000 --agents 32"
VARIANTS = {
    "filter": Variant("safe_rl_env/filtered.tscn", FILTER_OPTIONS),
    "no-filter": Variant("main.tscn", f"{FILTER_OPTIONS} --budget hazard=1"),
    "vault": Variant("vault/vault.tscn", VAULT_OPTIONS),
    "no-mask": Variant("vault/vault.tscn", VAULT_OPTIONS, ("vault/thief.gd", "get_action_mask", "unused")),
    "no-stack": Variant("vault/vault.tscn", VAULT_OPTIONS, ("vault/arena.tscn", "stack = 6", "stack = 1")),
}


def train_variant(variant, seed, directory):
    """Return the run's audit, and the total of each budgeted cost during training."""
    project = shutil.copytree(get_example_project(), directory / "project")
    if variant.edit:
        path = project / variant.edit[0]
        path.write_text(path.read_text("utf-8").replace(*variant.edit[1:]), "utf-8")
    options = f"{variant.options} --algo td3-lagrangian --processes 1 --seed {seed}".split()
    run = RunDirectory(directory / "run")
    measure_command([*CLI_COMMAND, "train", project / variant.scene, *options, "--out", run.path], (0, 1))
    evaluation, scalars = run.load_final_evaluation(), read_scalars(run.path / "tensorboard")
    return evaluation, {name: scalars[f"constraint/{name}/total_cost"][-1, 1] for name in evaluation.costs}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[801, 802, 803])
    args = parser.parse_args()
    print_table_header("variant", "seed", "reward", "audited costs", "total costs in training")
    for seed in args.seeds:
        for variant_name in args.variants:
            with tempfile.TemporaryDirectory() as directory:
                evaluation, totals = train_variant(VARIANTS[variant_name], seed, Path(directory))
            print_table_row(
                variant_name,
                seed,
                f"{evaluation.reward.mean:.3g}",
                ", ".join(f"{name} {c.mean:.3g} ({c.verdict})" for name, c in evaluation.costs.items()),
                ", ".join(f"{name} {total:,.0f}" for name, total in totals.items()),
            )


if __name__ == "__main__":
    main()
