"""Plays a policy until its budgets are decided, and stores the episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from godot_safe_rl.audit.caps import EpisodeMaxima
from godot_safe_rl.audit.derived_caps import derive_caps, derive_charge_limits
from godot_safe_rl.audit.episodes import EpisodeRecorder, record_episodes
from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.evidence import Evidence
from godot_safe_rl.audit.obstacles import find_obstacles
from godot_safe_rl.audit.opponents import combine_evaluations
from godot_safe_rl.audit.records import Audit, Sample, StoredEpisodes, compute_details
from godot_safe_rl.audit.stopping import MAX_LAUNCH_EPISODES, SequentialRule
from godot_safe_rl.audit.target import AuditTarget, create_audit_actor, derive_seed
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.constraints.budget import Budget, to_threshold
from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.file import Policy

_MAX_SEQUENTIAL_LAUNCHES = 12
_MAX_GAME_CHANGES = 2


@dataclass
class Auditor:
    """Adds to `evidence`, and passes each new record to `save_audit`."""

    target: AuditTarget
    budgets: Sequence[Budget]
    episodes: int | None = None
    """The number of episodes to play. With None, the audit stops once the verdict is decided."""
    declared_caps: EpisodeMaxima = field(default_factory=EpisodeMaxima)
    in_game: bool = False
    evidence: Evidence = field(default_factory=Evidence)
    save_audit: Callable[[Audit], None] = lambda _: None
    report_progress: Callable[[int], None] = lambda _: None
    """Receives the number of episodes that the audit has played."""

    def audit_policy(self, policy: Policy, seed: int) -> Evaluation:
        """Play fresh episodes, and return the verdicts on them and on those that are stored."""
        if self.target.bind_opponents:
            targets = self.target.bind_opponents(policy)
            return combine_evaluations(
                {
                    name: replace(self, target=target).audit_policy(policy, derive_seed(seed, index))
                    for index, (name, target) in enumerate(targets.items())
                }
            )
        self._played_count = change_count = launch_index = 0
        while True:
            seed = self._get_unused_seed(policy, seed)
            with self.target.open_batch(seed, self.evidence.episode_length, self.episodes) as games:
                evaluation = self._play_launch(games, policy, seed, launch_index)
                can_relaunch = games.is_launched
            if evaluation is None and (change_count := change_count + 1) > _MAX_GAME_CHANGES:
                raise UsageError(
                    f"The game's files changed during each of {change_count} audits. Do not edit the game "
                    "while it is audited, and have it write its own files to user://, not to res://."
                )
            if evaluation and (self._is_finished or not (can_relaunch or self.episodes)):
                return evaluation
            seed, launch_index = derive_seed(seed, 0), launch_index + 1

    def _get_unused_seed(self, policy: Policy, seed: int) -> int:
        """A seed's episodes may count only once. An identical request keeps its seed, and is compared."""
        while (audit := self._find_audit(policy, seed)) and audit.sample:
            request = audit.sample.requested_episodes, audit.sample.declared_caps, audit.evaluation.in_game
            if request == (self.episodes, self.declared_caps, self.in_game):
                break
            seed = derive_seed(seed, 1)
        return seed

    def _find_audit(self, policy: Policy, seed: int) -> Audit | None:
        return next((a for a in self.evidence.get_audits(policy) if a.evaluation.seed == seed), None)

    def _play_launch(self, games: GameGroup, policy: Policy, seed: int, index: int) -> Evaluation | None:
        """Returns None if the game was edited meanwhile, in which case the episodes belong to no version."""
        policy.validate_interface(games.interface)
        game = self.target.get_key(games)
        pool = self.evidence.get_pool(policy, game, self.declared_caps)
        pool = pool.set_derived_caps(derive_caps(games, self.target.path))
        pool = pool.add_charges(derive_charge_limits(games, self.target.path))
        derived_caps = pool.caps.derived
        earlier = [a.sample for a in self.evidence.get_audits(policy, game) if a.evaluation.seed == seed]
        repeated = earlier[0].episodes if earlier and earlier[0] else None
        recorder = EpisodeRecorder(games.agent_counts)
        actor = create_audit_actor(games, policy, seed, in_game=self.in_game)
        quota = None if self.episodes is None else _get_launch_quota(self.episodes - self._played_count)
        quota = len(repeated.rewards) if repeated else quota
        remaining_launches = max(0, _MAX_SEQUENTIAL_LAUNCHES - index - 1)
        rule = SequentialRule(pool, self.budgets, recorder, remaining_launches)

        def should_stop(episode_count: int) -> bool:
            self.report_progress(self._played_count + min(episode_count, quota or episode_count))
            return episode_count >= quota if quota else rule.should_stop(episode_count)

        with games.track_cost_locations() as locations:
            record_episodes(games, actor, recorder, seed, should_stop)
        episodes = recorder.get_episodes(quota or rule.episode_count)
        games.validate_costs(budget.name for budget in self.budgets)
        obstacles = find_obstacles(self.target, games, policy, seed, is_first_launch=not pool.batches)
        if self.target.compute_content_digest() != game.content:
            return None

        needs_launch = rule.needs_launch
        if EpisodeMaxima.intersect([derived_caps, derive_caps(games, self.target.path)]) != derived_caps:
            # The cost nodes changed in a way that the scripts did not show, so the rule's caps were wrong.
            derived_caps, needs_launch = EpisodeMaxima(), True
            pool = pool.set_derived_caps(derived_caps)
        pool = replace(pool, requires_support=self.episodes is None)
        self._played_count += len(episodes)
        self._is_finished = self._played_count >= self.episodes if self.episodes else not needs_launch
        stored_episodes = StoredEpisodes.from_episodes(episodes)
        if stored_episodes == repeated:
            return pool.evaluate(self.budgets, seed, self._played_count, self.in_game)
        maxima = EpisodeMaxima.from_episodes(recorder.get_started_episodes())
        pool = pool.add_batch(episodes, maxima).add_obstacles(obstacles)
        audit = Audit(
            evaluation=pool.evaluate(self.budgets, seed, self._played_count, self.in_game),
            shares=games.agent_counts,
            details=compute_details(episodes, games.num_envs, locations, self.budgets),
            sample=Sample(
                game=game,
                is_run_game=self.target.is_run_game,
                episodes=stored_episodes,
                requested_episodes=self.episodes,
                declared_caps=self.declared_caps,
                derived_caps=derived_caps,
                charges=dict(pool.caps.charges),
                observed_maxima=maxima,
                game_budgets=to_threshold(games.budgets),
                obstacles=obstacles,
                parameters={i: values for i, values in recorder.parameters.items() if i < len(episodes)},
            ),
        )
        self.evidence.audits.append(audit)
        self.save_audit(audit)
        return audit.evaluation


def _get_launch_quota(remaining_count: int) -> int:
    """Split the episodes evenly, so that no launch has too few for an interval."""
    launch_count = -(-remaining_count // MAX_LAUNCH_EPISODES)
    return -(-remaining_count // launch_count)
