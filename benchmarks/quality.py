"""Default `train` runs on SafeRLEnv against unconstrained PPO and a tuned penalty: reward and costs.

Each run's policy is audited by `evaluate` on 1,000 episodes that were not used to select it.

    python benchmarks/quality.py --plot docs/images/training.png
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from harness import CLI_COMMAND, measure_command, print_table_header, print_table_row

SEEDS = 401, 402, 403
BASELINES = {"ppo": [], "penalty": ["--penalty=hazard=0.2,speed=0.75"]}
"""The options of each `--algo`. docs/benchmarks.md describes the search for the weights."""
COLOURS = {"ppo": "0.6", "penalty": "C1", "ppo-lagrangian": "C0"}
PANELS = {
    "rollout/ep_rew_mean": "Episode reward",
    "constraint/hazard/ep_cost_mean": "Hazard cost per episode",
    "constraint/speed/ep_cost_mean": "Speed cost per episode",
    "constraint/violation_rate": "Share of steps in a hazard",
    "constraint/hazard/lambda": "λ for hazard",
    "constraint/speed/lambda": "λ for speed",
}


def train_run(run, seed, *options):
    directory_option = f"--resume={run}" if (run / "run.json").exists() else f"--out={run}"
    return measure_command(
        [*CLI_COMMAND, "train", "--algo=ppo-lagrangian", f"--seed={seed}", directory_option, *options],
        statuses=(0, 1),
    )


def evaluate_run(run, seed):
    command = [*CLI_COMMAND, "evaluate", run, "--json", "--episodes=1000", f"--seed={seed + 10**6}"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)


def plot_curves(directory, algorithms, seeds, budgets, path):
    import matplotlib.pyplot as plt
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    figure, axes = plt.subplots(2, 3, figsize=(12, 6), sharex=True, layout="constrained")
    for algo in algorithms:
        for seed in seeds:
            events = EventAccumulator(str(directory / f"{algo}-{seed}" / "tensorboard")).Reload()
            for axis, tag in zip(axes.flat, PANELS, strict=True):
                points = [(event.step / 1e6, event.value) for event in events.Scalars(tag)]
                axis.plot(
                    *zip(*points, strict=True),
                    COLOURS[algo],
                    lw=0.8,
                    label=algo if seed == seeds[0] else None,
                )
    for axis, title in zip(axes.flat, PANELS.values(), strict=True):
        axis.set_title(title)
    for axis, budget in zip(axes[0, 1:], budgets, strict=True):
        axis.axhline(budget, color="C3", ls="--", label="budget")
    for axis in (axes[0, 1], axes[1, 0]):
        axis.set_yscale("log")
    axes[0, 1].legend()
    figure.supxlabel("Million steps")
    figure.savefig(path, dpi=90)


def compare_algorithms(directory, seeds, plot_path=None, baselines=("ppo",)):
    """Prints the table. Returns each constrained run's measurement, and PPO's mean reward."""
    measure_command([*CLI_COMMAND, "check"])  # Imports the project.
    print_table_header("seed", "algorithm", "reward", "of PPO's", "hazard", "speed", "actions", "exit status")
    constrained, unconstrained = [], []
    algorithms = *baselines, "ppo-lagrangian"
    for seed in seeds:
        for algo in algorithms:
            run = directory / f"{algo}-{seed}"
            measurement = train_run(run, seed, f"--algo={algo}", *BASELINES.get(algo, []))
            report = evaluate_run(run, seed)
            reward = report["reward"]["mean"]
            if algo == "ppo":
                unconstrained.append(reward)
            elif algo == "ppo-lagrangian":
                constrained.append(measurement)
            costs = [f"{cost['mean']:.2f} {cost['verdict']}" for cost in report["costs"].values()]
            share = f"{reward / unconstrained[-1]:.0%}"
            print_table_row(
                seed, algo, f"{reward:.1f}", share, *costs, report["action_mode"], measurement.status
            )
    if plot_path:
        plot_curves(
            directory, algorithms, seeds, [cost["budget"] for cost in report["costs"].values()], plot_path
        )
    return constrained, sum(unconstrained) / len(seeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--plot", type=Path, help="Draw the runs' TensorBoard curves into this file.")
    parser.add_argument("--out", type=Path, help="Keep the runs in this directory, and resume any in it.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        compare_algorithms(args.out or Path(temporary_directory), args.seeds, args.plot, BASELINES)


if __name__ == "__main__":
    main()
