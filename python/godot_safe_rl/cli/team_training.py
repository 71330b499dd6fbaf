"""`train` for a game with several policies, or with --self-play."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from godot_safe_rl.cli import display
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.session import SessionOptions
from godot_safe_rl.training.teams.team_session import open_team_session


def train_teams(run_directory: RunDirectory, options: SessionOptions, device: str, deadline: float) -> None:
    """Train and audit until each policy has its final evaluation."""
    with open_team_session(run_directory, options) as session:
        # Imported once the games are running, so that a launch error is not delayed by loading PyTorch.
        from godot_safe_rl.training.teams.trainer import TeamTrainer

        trainer = TeamTrainer(session, device)
        has_several = len(session.members) > 1
        for name, member in session.members.items():
            runner, agent_count = trainer.runners[name], session.games.groups[name].num_envs
            if has_several:
                display.print_line(f"The policy {name!r}:")
            path, step_count = member.run_directory.path, runner.learner.step_count
            display.show_plan(member.record.settings, runner.budgets, agent_count, path, step_count)

        def report_audit(name: str) -> AbstractContextManager[Callable[[int], None]]:
            opponents = " against each opponent" * (session.pool is not None)
            display.print_line(f"Confirming the policy {name!r} on fresh episodes{opponents}.")
            return display.show_audit_progress(session.members[name].record.game or "SafeRLEnv")

        while True:
            steps = {name: runner.learner.step_count for name, runner in trainer.runners.items()}
            with display.show_training_progress(
                steps if has_several else sum(steps.values())
            ) as report_status:
                trainer.train_policies(report_status, deadline)
            if trainer.audit_policies(report_audit):
                return
            display.print_line(
                "The audit did not confirm every budget, so training continues with a higher λ."
            )
