"""Exports a run's policies and presets as the single file that a game ships."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.summary import generate_warnings
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.errors import UnverifiedBudgetError, UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.policy.onnx import to_onnx
from godot_safe_rl.storage import files
from godot_safe_rl.storage.run_directory import NamedRun, RunDirectory

MAX_WEIGHTS = 1 << 22
"""The addon's limit. At this size, one forward pass takes about one frame."""
_BUNDLE_FORMAT = 5
"""An addon that cannot read several policies refuses this format."""


def validate_export(policy: Policy, output_path: Path) -> None:
    suffix = output_path.suffix.lower()
    if suffix not in (".json", ".onnx"):
        raise UsageError(
            f"--out is {output_path}. Name a .json file for the addon, or an .onnx for the godot-rl plugin."
        )
    files.validate_output_path(output_path)
    if suffix == ".json":
        _validate_addon_support(policy)


def list_entries(
    run_directory: RunDirectory, output_path: Path, policy_name: str | None, preset: str | None
) -> list[NamedRun]:
    """Return all of a run's networks, or the selected ones. An ONNX file holds only one."""
    if preset is not None or output_path.suffix.lower() == ".onnx":
        return [NamedRun(None, DEFAULT_PRESET, run_directory.select_child(policy_name, preset))]
    return (run_directory.select_child(policy_name, None) if policy_name else run_directory).list_networks()


def export_policies(audits: Mapping[NamedRun, Evaluation | None], output_path: Path) -> None:
    """Write a .json for the addon, or an .onnx for the godot-rl plugin. See docs/shipping.md."""
    if output_path.suffix.lower() == ".onnx":
        ((entry, audit),) = audits.items()
        content = _create_content(entry, audit)
        summary = {key: content[key] for key in ("format", "interface", "action_mode", "budgets", "audit")}
        files.write_atomically(output_path, to_onnx(entry.run_directory.load_policy(), json.dumps(summary)))
        return
    contents: dict[str | None, dict[str, Any]] = {}
    for entry, audit in audits.items():
        content = _create_content(entry, audit)
        if entry.preset == DEFAULT_PRESET:
            contents[entry.policy_name] = content
        else:
            contents[entry.policy_name].setdefault("presets", {})[entry.preset] = content
    bundle = contents.get(None) or {"format": _BUNDLE_FORMAT, "policies": contents}
    text = json.dumps(bundle, ensure_ascii=False, separators=(",", ":"))
    files.write_atomically(output_path, text.encode() + b"\n")


def _create_content(entry: NamedRun, audit: Evaluation | None) -> dict[str, Any]:
    return {
        "policy_name": entry.run_directory.load_record().settings.policy_name,
        "audit": audit and audit.model_dump(mode="json"),
    } | entry.run_directory.load_policy().model_dump(mode="json")


def _validate_addon_support(policy: Policy) -> None:
    weight_count = sum(len(layer.weight) * len(layer.weight[0]) for layer in policy.layers)
    if any(observation.is_image for observation in policy.interface.observations):
        raise UsageError("A game cannot run this network: it observes images.")
    if weight_count > MAX_WEIGHTS:
        raise UsageError(
            f"A game cannot run this network: it has {weight_count:,} weights, of at most {MAX_WEIGHTS:,}."
        )


def validate_verdict(audit: Evaluation | None, label: str = "") -> None:
    if audit is None:
        problem = "This policy has not been audited against its budgets. Run `evaluate` on it."
    elif not audit.costs:
        problem = "This policy has no budget, so nothing has been shown of its costs."
    elif audit.is_within_budgets:
        return
    else:
        failures = ", ".join(
            f"{n} is {c.verdict_label}" for n, c in audit.costs.items() if c.verdict != "within"
        )
        problem = " ".join([f"This policy's audit is not `within`: {failures}.", *generate_warnings(audit)])
    raise UnverifiedBudgetError(f"{label and f'For {label}: '}{problem} --force exports it as it is.")
