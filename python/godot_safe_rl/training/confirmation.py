"""Selects a run's policy on one set of episodes, and confirms it on another."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from godot_safe_rl.audit.auditor import Auditor
from godot_safe_rl.audit.caps import EpisodeMaxima
from godot_safe_rl.audit.derived_caps import derive_caps
from godot_safe_rl.audit.episodes import EpisodeRecorder, Episodes, record_episodes
from godot_safe_rl.audit.evaluation import Estimate, Evaluation, RandomPlay
from godot_safe_rl.audit.planning import MIN_EPISODES, compute_load
from godot_safe_rl.audit.records import Observation
from godot_safe_rl.audit.selection import Candidate, Entry, Race
from godot_safe_rl.audit.target import AuditTarget, derive_seed, get_round_size
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.constraints.budget import Budget, parse_caps
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.step import Obs
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.settings import Settings

_MAX_CONFIRMATIONS = 3
_RANDOM_EPISODES = 16
# The index that each purpose passes to `derive_seed`.
_RANDOM_STREAM, _SELECTION_STREAM, _CONFIRMATION_STREAM, CURVE_STREAM = 1, 2, 3, 4


def observe_training(
    constraints: ConstraintTracker, earlier_episode_count: int = 0, peers: Sequence[ConstraintTracker] = ()
) -> Observation:
    """`peers` are the other presets'. Their episodes count too, so the caps must also respect those."""
    trackers = [constraints, *peers]
    maxima = [EpisodeMaxima.from_budgets(item.max_episode_costs, item.budgets) for item in trackers]
    return Observation(
        training_maxima=EpisodeMaxima.merge(maxima),
        training_episodes=earlier_episode_count + sum(item.episode_count for item in trackers),
        episode_length=None if constraints.episode_reward is None else constraints.estimator.episode_length,
    )


class Confirmation:
    """Create it when training starts, so that training's episodes are filed under the game that they saw."""

    def __init__(
        self,
        target: AuditTarget,
        run_directory: RunDirectory,
        settings: Settings,
        budgets: Sequence[Budget],
        random_episodes: dict[str, Episodes],
    ) -> None:
        """`random_episodes` caches random play by the digest of the game's content."""
        self._random_episodes = random_episodes
        self._target, self._run_directory, self._settings = target, run_directory, settings
        self._trained_content = target.compute_content_digest()
        evidence = run_directory.load_evidence()
        observation = evidence.observations.get(self._trained_content, Observation())
        self._earlier_episode_count = observation.training_episodes
        run_caps = EpisodeMaxima.from_budgets(parse_caps(settings.cap, budgets), budgets)
        caps = evidence.get_declared_caps(run_caps).override(run_caps)
        self.auditor = Auditor(
            target, budgets, settings.episodes, caps, evidence=evidence, save_audit=run_directory.add_audit
        )

    def record_training(self, constraints: ConstraintTracker, peers: Sequence[ConstraintTracker]) -> None:
        """Store what training has seen, which the caps must respect."""
        observation = observe_training(constraints, self._earlier_episode_count, peers)
        self._add_observation(self._trained_content, observation)

    def confirm_policy(self, policy: Policy) -> Evaluation:
        """Audit `policy` on fresh episodes. Each new policy spends a part of the run's error rate."""
        self._measure_random_play()
        return self.auditor.audit_policy(policy, self._derive_seed(_CONFIRMATION_STREAM))

    def select_and_confirm(
        self, last_policy: Policy, candidates: Sequence[Candidate]
    ) -> tuple[Policy, Evaluation]:
        """If the best policy is not confirmed, try safer ones. Without success, keep the nearest to it."""
        attempts: list[tuple[Entry, Evaluation]] = []
        for entry in self._race_policies(last_policy, candidates):
            if not attempts or self._is_worth_confirming(entry, attempts[-1][1]):
                attempts.append((entry, self.confirm_policy(entry.policy)))
            if len(attempts) == _MAX_CONFIRMATIONS:
                break
        entry, evaluation = min(attempts, key=lambda a: ["within", "undecided", "over"].index(a[1].verdict))
        return entry.policy, evaluation

    def _is_worth_confirming(
        self,
        entry: Entry,
        previous: Evaluation,
    ) -> bool:
        if previous.is_within_budgets or previous.is_blocked or not self._settings.is_constrained:
            return False
        return entry.is_confirmable and entry.load < previous.load

    def _race_policies(self, last_policy: Policy, candidates: Sequence[Candidate]) -> list[Entry]:
        settings, auditor = self._settings, self.auditor
        random_reward, seed = self._measure_random_play().reward, self._derive_seed(_SELECTION_STREAM)
        episode_length = auditor.evidence.episode_length
        round_size = min(get_round_size(episode_length), settings.episodes or MIN_EPISODES)
        agent_count = min(round_size, self._target.get_agent_count(episode_length))
        with self._target.open_games(agent_count, None, seed) as games:
            content = self._target.compute_content_digest()

            def play_round(policy: Policy, round_index: int) -> Episodes:
                # Every policy gets the same seeds, which removes some of the noise from their differences.
                round_seed = derive_seed(seed, round_index) if round_index else seed
                actor = policy.create_actor(np.random.default_rng(round_seed))
                return self._play_episodes(games, actor, round_size, round_seed, content)

            caps = auditor.evidence.get_cap_sources(content, auditor.declared_caps)
            race = Race(
                play_round,
                auditor.budgets if settings.is_constrained else [],
                random_reward.mean,
                replace(caps, derived=derive_caps(games, self._target.path)),
                auditor.evidence.get_alpha(),
                settings.episodes and max(settings.episodes, MIN_EPISODES),
            )
            return race.rank_policies(last_policy, candidates)

    def _measure_random_play(self) -> RandomPlay:
        content, seed = self._target.compute_content_digest(), self._derive_seed(_RANDOM_STREAM)
        if random_play := self.auditor.evidence.observations.get(content, Observation()).random_play:
            return random_play
        if content not in self._random_episodes:
            rng = np.random.default_rng(seed)
            agent_count = min(_RANDOM_EPISODES, self._target.max_agents or _RANDOM_EPISODES)
            with self._target.open_games(agent_count, 1, seed) as games:
                self._random_episodes[content] = self._play_episodes(
                    games, lambda _: games.sample_random_actions(rng), _RANDOM_EPISODES, seed, content
                )
        episodes, budgets = self._random_episodes[content], self.auditor.budgets
        load = compute_load({b.name: episodes.compute_mean_cost(b.name, b.unit) for b in budgets}, budgets)
        random_play = RandomPlay(reward=Estimate.from_rewards(episodes.rewards), load=load)
        self._add_observation(
            content,
            Observation(random_play=random_play, selection_maxima=EpisodeMaxima.from_episodes(episodes)),
        )
        return random_play

    def _add_observation(self, content: str, observation: Observation) -> None:
        self.auditor.evidence.add_observation(content, observation)
        self._run_directory.save_observations(self.auditor.evidence.observations)

    def _play_episodes(
        self, games: GameGroup, actor: Callable[[Obs], Any], count: int, seed: int, content: str
    ) -> Episodes:
        recorder = EpisodeRecorder(games.agent_counts)
        record_episodes(games, actor, recorder, seed, lambda complete_count: complete_count >= count)
        maxima = EpisodeMaxima.from_episodes(recorder.get_started_episodes())
        self._add_observation(content, Observation(selection_maxima=maxima))
        return recorder.get_episodes(recorder.complete_count)

    def _derive_seed(self, stream: int) -> int:
        """It changes with each audit, so that no policy is confirmed on episodes that led to its choice."""
        return derive_seed(derive_seed(self._settings.seed, stream), len(self.auditor.evidence.audits))
