"""Trains all of a game's policies in one run, with a `TrainingRunner` for each."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from godot_safe_rl.policy.file import Policy
from godot_safe_rl.training.run_audit import StoredVerdict, find_stored_verdict
from godot_safe_rl.training.runner import TrainingRunner
from godot_safe_rl.training.teams.lineup import load_lineups
from godot_safe_rl.training.teams.snapshots import Snapshot
from godot_safe_rl.training.teams.team_session import TeamSession

AuditReporter = Callable[[str], AbstractContextManager[Callable[[int], None]]]
"""Takes a policy name. Its context spans that policy's audit, and receives the episode count."""


class TeamTrainer:
    """Call `train_policies` and `audit_policies` alternately, until the latter returns True."""

    def __init__(self, session: TeamSession, device: str) -> None:
        self._session, self._lineup = session, session.games.lineup
        self.runners: dict[str, TrainingRunner] = {}
        self._policies: dict[str, Policy] = {}
        for name, member in session.members.items():
            games, run = session.games.groups[name], member.run_directory
            runner = TrainingRunner(games, member.record, run, member.viewer, device, member.audit_target)
            # Probing for a cost resets the game, so it must precede the other learners' episodes.
            games.validate_costs(budget.name for budget in runner.budgets)
            self.runners[name], self._policies[name] = runner, runner.export_policy()
        self._untrained_names = self._list_unfinished()

    def train_policies(self, report_status: Callable[[dict[str, Any]], None], deadline: float) -> None:
        """With several policies, each status has a `policy_name`."""
        finished = {n: m for n, m in self._session.members.items() if n not in self._list_unfinished()}
        self._policies |= {name: member.run_directory.load_policy() for name, member in finished.items()}
        self._publish_policies({})
        tasks = {n: partial(self._train_policy, n, report_status, deadline) for n in self._untrained_names}
        # The runners restore the warning filters in the order in which they end, and not in reverse.
        with warnings.catch_warnings():
            self._session.games.run_learners(tasks)

    def audit_policies(self, report_audit: AuditReporter) -> bool:
        """Audit each unfinished policy with the others playing. Returns False if one must train further."""
        for name in self._list_unfinished():
            runner = self.runners[name]
            with report_audit(name) as runner.confirmation.auditor.report_progress:
                if runner.audit_policy() is None:
                    self._untrained_names = [name]
                    if self._session.pool:
                        self._session.pool.restrict_opponents(self._load_failed_opponents(name))
                    return False
        # An audit that selects an earlier policy changes the partner of those that were audited before.
        outdated = {
            name: member
            for name, member in self._session.members.items()
            if self._find_verdict(name).is_stale
        }
        for member in outdated.values():
            member.run_directory.reopen()
        for name, member in outdated.items():
            confirmation, policy = self.runners[name].confirmation, member.run_directory.load_policy()
            with report_audit(name) as confirmation.auditor.report_progress:
                member.run_directory.save_result(policy, confirmation.confirm_policy(policy))
        return True

    def _train_policy(
        self, name: str, report_status: Callable[[dict[str, Any]], None], deadline: float
    ) -> None:
        runner, pool = self.runners[name], self._session.pool

        def handle_rollout(status: dict[str, Any]) -> None:
            self._policies[name] = runner.export_policy()
            self._publish_policies({name: status["total"]})
            if pool:
                runner.on_scalars(status["steps"], pool.get_scalars(name))
            report_status(status | {"policy_name": name} if len(self.runners) > 1 else status)
            # Learners that share no process never wait for each other.
            self._session.games.scheduler.switch_task()

        runner.train_policy(handle_rollout, deadline)
        self._policies[name] = runner.export_policy()
        self._publish_policies({})

    def _publish_policies(self, total_steps: Mapping[str, int]) -> None:
        self._lineup.partners.update(self._policies)
        if self._session.pool:
            self._session.pool.update_policies(self._policies, total_steps)

    def _list_unfinished(self) -> list[str]:
        members = self._session.members
        return [name for name in members if members[name].run_directory.load_final_evaluation() is None]

    def _find_verdict(self, name: str) -> StoredVerdict:
        member = self._session.members[name]
        return find_stored_verdict(member.run_directory, member.record, member.run_directory.load_policy())

    def _load_failed_opponents(self, name: str) -> list[Snapshot]:
        member, evaluation = self._session.members[name], self._find_verdict(name).evaluation
        lineups = load_lineups(member.run_directory, member.record, member.run_directory.load_policy())
        results = evaluation.opponents if evaluation else {}
        return [lineups[key].opponents[0] for key, result in results.items() if not result.is_within_budgets]
