"""What `runs` lists: each stored run, with the verdicts that hold for its game as it now is."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from godot_safe_rl.audit import summary
from godot_safe_rl.audit.evaluation import Evaluation, Verdict
from godot_safe_rl.errors import UsageError
from godot_safe_rl.storage.game_location import locate_run_game
from godot_safe_rl.storage.run_directory import NamedRun, RunDirectory
from godot_safe_rl.training.game_source import GameSource
from godot_safe_rl.training.run_audit import find_stored_verdict

_MAX_LOCATIONS = 500

RunVerdict = Verdict | Literal["unaudited"]
_VERDICTS_BY_SEVERITY: tuple[RunVerdict, ...] = ("over", "undecided", "unaudited", "within")


class PolicySummary(BaseModel):
    """One preset of one policy."""

    path: Path
    policy_name: str | None
    """None unless the run has several policies."""
    preset: str
    verdict: RunVerdict = "unaudited"
    is_stale: bool = False
    """The game's files have changed since the audit."""
    evaluation: Evaluation | None = None
    description: str = "This policy has not been audited."
    warnings: list[str] = []
    caveats: list[str] = []
    locations: dict[str, list[list[float]]] = {}
    """For each cost, a sample of the arena-relative positions at which the latest audit charged it."""


class RunSummary(BaseModel):
    path: Path
    game: str | None = None
    steps: int = 0
    """Those of the checkpoint, from which training resumes. 0 without one."""
    is_finished: bool = False
    verdict: RunVerdict = "unaudited"
    """The worst of its policies' verdicts."""
    is_stale: bool = False
    policies: list[PolicySummary] = []
    error: str | None = None
    """Why the run cannot be read."""


class RunList(BaseModel):
    runs: list[RunSummary]


def summarise_runs(directory: Path) -> RunList:
    """Summarise `directory` if it is a run, or else the runs in it, in reverse order of name."""
    paths = [path.parent for path in sorted(directory.glob("*/run.json"), reverse=True)]
    compute_digest = cache(GameSource.compute_content_digest)
    runs = []
    for path in [directory] if (directory / "run.json").exists() else paths:
        try:
            runs.append(_summarise_run(RunDirectory(path.absolute()), compute_digest))
        except UsageError as error:
            runs.append(RunSummary(path=path.absolute(), error=str(error)))
    return RunList(runs=runs)


def _summarise_run(run: RunDirectory, compute_digest: Callable[[GameSource], str]) -> RunSummary:
    policies = [_summarise_policy(network, compute_digest) for network in run.list_networks()]
    has_checkpoint = all(child.checkpoint_path.exists() for child in run.list_policies().values() or [run])
    return RunSummary(
        path=run.path,
        game=locate_run_game(run, run.load_record()),
        steps=run.load_step_count() if has_checkpoint else 0,
        is_finished=run.is_finished(),
        verdict=min((policy.verdict for policy in policies), key=_VERDICTS_BY_SEVERITY.index),
        is_stale=any(policy.is_stale for policy in policies),
        policies=policies,
    )


def _summarise_policy(network: NamedRun, compute_digest: Callable[[GameSource], str]) -> PolicySummary:
    run = network.run_directory
    result = PolicySummary(path=run.path, policy_name=network.policy_name, preset=network.preset)
    if not (run.path / "policy.json").exists():
        return result
    stored = find_stored_verdict(run, run.load_record(), run.load_policy(), compute_digest)
    result.warnings = [finding.message for finding in run.load_diagnosis()]
    if (evaluation := stored.evaluation) is None:
        return result
    result.evaluation, result.is_stale = evaluation, stored.is_stale
    # Without a budget, an evaluation's `within` is vacuous.
    result.verdict = evaluation.verdict if evaluation.costs else "unaudited"
    result.description = summary.describe_verdict(evaluation)
    result.warnings[:0] = summary.generate_warnings(evaluation)
    result.caveats = list(summary.generate_caveats(evaluation))
    for name, detail in stored.audits[-1].details.items() if stored.audits else ():
        if name in evaluation.costs and detail.places:
            result.locations[name] = detail.places[:: math.ceil(len(detail.places) / _MAX_LOCATIONS)]
    return result
