import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from godot_safe_rl.cli import options
from godot_safe_rl.cli.commands.evaluate import audit_changed_game
from godot_safe_rl.errors import UnverifiedBudgetError, UsageError, remove_agent_limit

if TYPE_CHECKING:
    from godot_safe_rl.audit.evaluation import Evaluation
    from godot_safe_rl.storage.run_directory import RunDirectory


def export_run(
    run: options.Run,
    out: Annotated[Path, Option(help="A .json for the addon, or an .onnx for the godot-rl plugin.")],
    force: Annotated[
        bool, Option("--force", help="Export it even though its audit is not `within`.")
    ] = False,
    preset: Annotated[str | None, Option(help="Export only this budget preset.")] = None,
    policy_name: Annotated[str | None, Option(help="Export only this one of the run's policies.")] = None,
    game: options.RunGame = None,
    godot: options.Godot = None,
) -> None:
    """Write a run's policies as one file that a game plays. Exits 1 unless each audit is `within`."""
    from godot_safe_rl.audit.summary import generate_warnings
    from godot_safe_rl.storage import export
    from godot_safe_rl.storage.run_directory import RunDirectory

    entries = export.list_entries(RunDirectory(run), out, policy_name, preset)
    for entry in entries:
        export.validate_export(entry.run_directory.load_policy(), out)
    audits = {}
    for entry in entries:
        audits[entry] = _get_current_evaluation(entry.run_directory, game, godot, force=force)
        if not force:
            export.validate_verdict(audits[entry], entry.label)
    export.export_policies(audits, out)
    print(f"Wrote {out}.", end=" " if len(entries) == 1 else "\n")
    for entry, audit in audits.items():
        summary = f"`{audit.verdict}` on {audit.episodes:,} episodes" if audit and audit.costs else "missing"
        subject = "Its audit" if len(entries) == 1 else f"The audit of {entry.label}"
        print(f"{subject} is {summary}.")
        for warning in generate_warnings(audit) if audit else []:
            warnings.warn(warning, stacklevel=1)
    settings = entries[0].run_directory.load_record().settings
    if conditions := [*remove_agent_limit(settings.game_arg), *settings.parameter]:
        warnings.warn(
            f"The audit applies to the game as it runs with {'; '.join(conditions)} (at the last stage). "
            "The file does not set these, so the shipped game must.",
            stacklevel=1,
        )
    if out.suffix.lower() == ".json":
        print("In Godot, drop it on the Policy File of your SafeSync, or of a controller.")


def _get_current_evaluation(
    run_directory: "RunDirectory", game: Path | None, godot: Path | None, *, force: bool
) -> "Evaluation | None":
    """Return the verdict on the game as it now is. If the game has changed, audit it, unless `force`."""
    from godot_safe_rl.training.run_audit import RunAuditor, find_stored_verdict

    stored = find_stored_verdict(run_directory, run_directory.load_record(), run_directory.load_policy())
    if force or (stored.evaluation is None and game is None):
        return None if stored.is_stale else stored.evaluation
    if stored.evaluation and stored.evaluation.game is None and game is None:
        warnings.warn(
            "This audit predates format 4, so an edit to the game since then would go unnoticed. "
            "Run `evaluate` to audit the game as it is now.",
            stacklevel=1,
        )
        return stored.evaluation
    try:
        auditor = RunAuditor(run_directory, game, godot)
    except UsageError as error:
        if stored.is_stale:
            raise UnverifiedBudgetError(f"The game has changed since the audit. {error}") from error
        if game is not None:
            raise
        if not stored.is_verified:
            warnings.warn(f"The game was not checked for edits since the audit. {error}", stacklevel=1)
        return stored.evaluation
    return auditor.find_current_evaluation() or audit_changed_game(auditor)
