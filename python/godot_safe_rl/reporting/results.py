"""Loads the results of runs, and groups the runs that differ only in their seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

import numpy as np

from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.records import CostDetail
from godot_safe_rl.constraints.budget import Budget, parse_threshold
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.specs.step import Array
from godot_safe_rl.storage.budget_curve import load_curve
from godot_safe_rl.storage.penalty import get_penalty_weights
from godot_safe_rl.storage.run_directory import NamedRun, RunDirectory
from godot_safe_rl.storage.scalars import read_scalars
from godot_safe_rl.storage.settings import Algorithm
from godot_safe_rl.training.run_audit import StoredVerdict, find_stored_verdict

_ALGORITHM_ORDER = [Algorithm.PPO, Algorithm.PENALTY, Algorithm.PPO_CALLBACK, *Algorithm]


class Run:
    """One preset of one policy of the run at `root_path`."""

    def __init__(self, root_path: Path, network: NamedRun) -> None:
        self.policy_name, self.preset, run_directory = network
        self._run_directory, self.root_path, self.network_label = run_directory, root_path, network.label
        child_names = [self.policy_name, self.preset != DEFAULT_PRESET and self.preset]
        self.name = "/".join([root_path.resolve().name, *(name for name in child_names if name)])
        self.curve_points = load_curve(run_directory)
        self.record = run_directory.load_record()
        self.budgets = parse_threshold(self.record.budgets or {})
        self.findings = run_directory.load_diagnosis()
        self.verdict = StoredVerdict(None, [])
        if (run_directory.path / "policy.json").exists():
            policy = run_directory.load_policy()
            self.budgets = parse_threshold(policy.budgets)
            self.verdict = find_stored_verdict(run_directory, self.record, policy)
        self.evaluation = self.verdict.evaluation

    @property
    def is_within_budgets(self) -> bool:
        return bool(self.evaluation and self.evaluation.is_within_budgets and not self.verdict.is_stale)

    @property
    def can_ship(self) -> bool:
        return self.is_within_budgets and bool(self.evaluation and self.evaluation.costs)

    @property
    def game(self) -> str:
        """The base name only, because a report may be shared."""
        game = self.record.game
        return "SafeRLEnv" if game is None else PurePath(game).name or "a game started by hand"

    @property
    def source_run_name(self) -> str | None:
        """The base name of the `start_from` run."""
        path = self.record.settings.start_from
        return path and PurePath(path).name

    def get_curve(self, tag: str, cost: str | None = None) -> Array | None:
        if cost is not None and cost not in (budget.name for budget in self.budgets):
            return None
        prefix = "" if cost is None else "constraint/" if len(self.budgets) == 1 else f"constraint/{cost}/"
        return self._curves.get(prefix + tag)

    @cached_property
    def _curves(self) -> dict[str, Array]:
        return read_scalars(self._run_directory.tensorboard_path)


@dataclass(frozen=True)
class Group:
    label: str
    runs: list[Run]

    @property
    def budgets(self) -> dict[str, Budget]:
        return {budget.name: budget for budget in self.runs[0].budgets}

    @property
    def evaluations(self) -> list[Evaluation]:
        return [run.evaluation for run in self.runs if run.evaluation]

    def get_mean_rewards(self) -> Array:
        return np.array([evaluation.reward.mean for evaluation in self.evaluations])

    def get_mean_costs(self, cost: str) -> Array:
        return np.array([e.costs[cost].mean for e in self.evaluations if cost in self.budgets])

    def get_cost_details(self, cost: str) -> list[CostDetail]:
        return [a.details[cost] for run in self.runs for a in run.verdict.audits if cost in a.details]


def group_runs(run_directories: Sequence[RunDirectory]) -> list[Group]:
    """A group's label is its method, and every setting that distinguishes it from the other groups."""
    networks = [Run(root.path, network) for root in run_directories for network in root.list_networks()]
    runs = sorted(networks, key=_get_sort_key)
    label_parts = [_get_label_parts(run) for run in runs]
    names = dict.fromkeys(name for run_parts in label_parts for name in run_parts)
    varying_names = [name for name in names if len({run_parts.get(name) for run_parts in label_parts}) > 1]
    games = list(dict.fromkeys(run.record.game for run in runs))
    groups: dict[str, list[Run]] = {}
    for run, run_parts in zip(runs, label_parts, strict=True):
        parts = [
            run.record.settings.method,
            *(run_parts[name] for name in varying_names if name in run_parts),
        ]
        if len(games) > 1:
            is_ambiguous = len({other.game for other in runs}) < len(games)
            parts.append(f"{run.game} {games.index(run.record.game) + 1}" if is_ambiguous else run.game)
        groups.setdefault(", ".join(parts), []).append(run)
    return [Group(label, members) for label, members in groups.items()]


def get_cost_names(groups: Sequence[Group]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group.budgets))


def _get_sort_key(run: Run) -> tuple[object, ...]:
    settings = run.record.settings
    return (
        _ALGORITHM_ORDER.index(settings.algo),
        get_penalty_weights(settings.penalty),
        [b.limit for b in run.budgets],
        settings.seed,
    )


def _get_label_parts(run: Run) -> dict[str, str]:
    settings = run.record.settings
    label_parts = {"network": run.network_label} if run.network_label else {}
    label_parts |= {
        f"budget {b.name}": f"{b.name} {'≥' if b.is_lower_bound else '≤'} {b.format_amount(b.limit)}"
        for b in run.budgets
    }
    label_parts |= {
        "steps": f"{settings.steps:,} steps" if settings.steps is not None else "until finished",
        "agents": f"{run.record.agents or 'no'} agents",
    }
    if settings.sharpen is not None:
        label_parts["sharpen"] = "sharpened" if settings.sharpen else "not sharpened"
    if run.source_run_name:
        label_parts["start"] = f"from {run.source_run_name}"
    if settings.policy_name and run.policy_name is None:
        label_parts["policy"] = settings.policy_name
    return label_parts
