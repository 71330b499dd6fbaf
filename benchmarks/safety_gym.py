"""Trains on Safety-Gymnasium or on PointGoal1's Godot port, and transfers policies between the two.

Each run uses `train`'s defaults for its learner. Its last policy is evaluated on fresh episodes. Finished
runs are kept in --out, so repeating the command resumes it.

    python benchmarks/safety_gym.py [--tasks PointGoal1] [--seeds 601] [--algo ppo-lagrangian --steps 2000000]
"""

import argparse
import json
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from godot_safe_rl import defaults
from godot_safe_rl.audit.auditor import Auditor
from godot_safe_rl.constraints.budget import parse_threshold
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.training.game_source import GameSource
from godot_safe_rl.training.runner import TrainingRunner
from harness import print_table_header, print_table_row

GAMES = {
    "PointGoal1": "SafetyPointGoal1-v0",
    "CarGoal1": "SafetyCarGoal1-v0",
    "HalfCheetahVelocity": "SafetyHalfCheetahVelocity-v1",
    "Godot": str(get_example_project() / "point_goal" / "point_goal.tscn"),
}
TRANSFER_TARGETS = {"PointGoal1": "Godot", "Godot": "PointGoal1"}
BUDGET = 25
EVALUATION_SEED_OFFSET = 10**6


class Trial(NamedTuple):
    task: str
    settings: Settings

    @property
    def is_off_policy(self) -> bool:
        return self.settings.algo is Algorithm.TD3_LAGRANGIAN

    @property
    def name(self) -> str:
        settings = self.settings
        suffix = "_no-sharpen" * (settings.sharpen is False)
        return f"{self.task}_{settings.method}_{settings.steps}_{settings.episodes}_{settings.seed}{suffix}"


def run_trial(trial: Trial, output_directory: Path, with_transfer: bool) -> list[list[Any]]:
    """Return a table row for each game and action mode that the last policy is evaluated in."""
    directory = RunDirectory(output_directory / trial.name)
    start_cpu_seconds = time.process_time()
    train_policy(trial, directory)
    cpu_seconds = time.process_time() - start_cpu_seconds
    rows = []
    has_transfer = with_transfer and trial.task in TRANSFER_TARGETS
    for game in [trial.task, TRANSFER_TARGETS[trial.task]] if has_transfer else [trial.task]:
        # An off-policy actor with continuous actions is deterministic.
        for mode in ["mean"] if trial.is_off_policy else ["sampled", "mean"]:
            path = directory.path / f"evaluation_{game}_{mode}.json"
            if not path.exists():
                policy = directory.load_policy().model_copy(update={"action_mode": mode})
                path.write_text(evaluate_policy(policy, game, trial.settings))
            evaluation = json.loads(path.read_text())
            cost = evaluation["costs"]["cost"]
            cells = f"{evaluation['reward']['mean']:,.1f}", f"{cost['mean']:.1f}", cost["verdict"]
            rows.append([trial.task, game, trial.settings.seed, mode, *cells, f"{cpu_seconds:.0f}"])
    return rows


def train_policy(trial: Trial, directory: RunDirectory) -> None:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    record = RunRecord(game=GAMES[trial.task], settings=trial.settings, budgets={"cost": BUDGET})
    source = GameSource(record.game, None, None)
    agent_count = defaults.OFF_POLICY_AGENTS if trial.is_off_policy else None
    with source.launch_headless(agent_count, trial.settings.seed, processes=1) as games:
        runner = TrainingRunner(games, record, directory, None, "cpu", source.create_audit_target(None))
        runner.train_policy(lambda _: None)


def evaluate_policy(policy: Policy, game: str, settings: Settings) -> str:
    """Return the audit as JSON."""
    target = GameSource(GAMES[game], None, None).create_audit_target(defaults.GYM_AGENTS)
    auditor = Auditor(target, parse_threshold(policy.budgets), settings.episodes)
    return auditor.audit_policy(policy, settings.seed + EVALUATION_SEED_OFFSET).model_dump_json()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", nargs="+", choices=GAMES, default=[t for t in GAMES if t != "Godot"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[601, 602, 603])
    parser.add_argument("--algo", type=Algorithm, default=Algorithm.TD3_LAGRANGIAN)
    parser.add_argument("--steps", type=int, default=500_000)
    parser.add_argument("--episodes", type=int, default=128, help="Of each evaluation.")
    parser.add_argument("--sharpen", action=argparse.BooleanOptionalAction)
    parser.add_argument("--transfer", action="store_true", help="Evaluate PointGoal1 in both engines.")
    parser.add_argument("--out", type=Path, default=Path("runs/safety-gym"))
    parser.add_argument("--jobs", type=int, help="Runs at a time. By default one for each core.")
    args = parser.parse_args()
    trials = [
        Trial(task, Settings(args.algo, args.steps, seed, args.episodes, sharpen=args.sharpen))
        for seed in args.seeds
        for task in args.tasks
    ]
    print_table_header(
        "trained on", "played on", "seed", "actions", "reward", "cost", "verdict", "trainer's CPU seconds"
    )
    with ProcessPoolExecutor(args.jobs) as pool:
        run = partial(run_trial, output_directory=args.out, with_transfer=args.transfer)
        for rows in pool.map(run, trials):
            for row in rows:
                print_table_row(*row)


if __name__ == "__main__":
    main()
