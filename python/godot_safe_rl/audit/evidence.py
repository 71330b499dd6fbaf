"""A run's stored episodes, and the verdicts that they support."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from godot_safe_rl.audit.bounds import compute_alpha
from godot_safe_rl.audit.caps import CapSources, ChargeLimit, EpisodeMaxima
from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.evaluation import Estimate, Evaluation, RandomPlay
from godot_safe_rl.audit.game_key import GameKey
from godot_safe_rl.audit.records import Audit, Observation, Sample
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.policy.file import Policy


@dataclass(frozen=True)
class Pool:
    """The episodes of one policy on one version of a game."""

    policy: Policy
    game: GameKey
    batches: Sequence[Episodes]
    caps: CapSources
    alpha: float
    obstacles: Sequence[str]
    random_play: RandomPlay | None
    requires_support: bool = False
    """Whether `within` needs the episodes that a default audit plays behind an unproven cap."""

    def add_batch(self, episodes: Episodes, observed_maxima: EpisodeMaxima) -> "Pool":
        caps = replace(self.caps, observed=EpisodeMaxima.merge([self.caps.observed, observed_maxima]))
        return replace(self, batches=[*self.batches, episodes], caps=caps)

    def set_derived_caps(self, derived_caps: EpisodeMaxima) -> "Pool":
        """`derived_caps` are those of the next batch. A cap must hold for the earlier batches too."""
        derived = EpisodeMaxima.intersect([self.caps.derived, derived_caps]) if self.batches else derived_caps
        return replace(self, caps=replace(self.caps, derived=derived))

    def add_charges(self, charges: Mapping[str, ChargeLimit]) -> "Pool":
        """Keep the larger charge of each cost, since a launch may lack a node that another had."""
        items = sorted([*self.caps.charges.items(), *charges.items()], key=lambda item: item[1].size)
        return replace(self, caps=replace(self.caps, charges=dict(items)))

    def add_obstacles(self, obstacles: Sequence[str]) -> "Pool":
        return replace(self, obstacles=list(dict.fromkeys([*self.obstacles, *obstacles])))

    def test_budgets(self, budgets: Sequence[Budget]) -> list[BudgetTest]:
        episodes = Episodes.concatenate(self.batches)
        return [
            BudgetTest(
                episodes,
                budget,
                self.caps,
                self.alpha,
                has_obstacle=bool(self.obstacles),
                requires_support=self.requires_support,
            )
            for budget in budgets
        ]

    def evaluate(self, budgets: Sequence[Budget], seed: int, new_episodes: int, in_game: bool) -> Evaluation:
        """The last three arguments describe the latest audit."""
        rewards = Episodes.concatenate(self.batches).rewards
        return Evaluation(
            episodes=len(rewards),
            new_episodes=new_episodes,
            seed=seed,
            action_mode=self.policy.action_mode,
            in_game=in_game,
            policy=self.policy.compute_digest(),
            policy_steps=self.policy.steps,
            game=self.game.content,
            tick_rate=self.game.tick_rate,
            alpha=self.alpha,
            reward=Estimate.from_rewards(rewards),
            random_play=self.random_play,
            costs={test.budget.name: test.summarise() for test in self.test_budgets(budgets)},
            obstacles=list(self.obstacles),
        )


@dataclass
class Evidence:
    """Everything that a run has seen, of any policy and on any version of its game."""

    audits: list[Audit] = field(default_factory=list)
    """Oldest first."""
    observations: dict[str, Observation] = field(default_factory=dict)
    """By the digest of the game's content."""

    @property
    def samples(self) -> list[Sample]:
        return [audit.sample for audit in self.audits if audit.sample]

    @property
    def episode_length(self) -> float:
        """The mean step count of training's episodes, or 1 if it is unknown."""
        return max((observation.episode_length or 1 for observation in self.observations.values()), default=1)

    def add_observation(self, content: str, observation: Observation) -> None:
        self.observations[content] = self.observations.get(content, Observation()).merge(observation)

    def get_audits(self, policy: Policy, game: GameKey | None = None) -> list[Audit]:
        """Return the audits of `policy`: on `game`, or with None on any version."""
        digest = policy.compute_digest()
        audits = [audit for audit in self.audits if audit.evaluation.policy == digest]
        return [audit for audit in audits if game is None or (audit.sample and audit.sample.game == game)]

    def get_alpha(self, policy: Policy | None = None, game: GameKey | None = None) -> float:
        """Each pair of a policy and a game version spends a part of the run's error rate, once.

        Without arguments, return the part of the next new pair.
        """
        pairs = [(audit.evaluation.policy, audit.sample and audit.sample.game) for audit in self.audits]
        pair = policy and policy.compute_digest(), game
        return compute_alpha(list(dict.fromkeys([*pairs, pair])).index(pair))

    def get_cap_sources(self, content: str, declared_caps: EpisodeMaxima) -> CapSources:
        observations = self.observations.items()
        maxima = [(digest, x) for digest, o in observations for x in (o.training_maxima, o.selection_maxima)]
        maxima += [(sample.game.content, sample.observed_maxima) for sample in self.samples]
        training_episodes = max((observation.training_episodes for _, observation in observations), default=0)
        return CapSources(
            declared_caps,
            EpisodeMaxima.merge(item for digest, item in maxima if digest == content),
            EpisodeMaxima.merge(item for digest, item in maxima if digest != content),
            EpisodeMaxima.merge(observation.training_maxima for _, observation in observations),
            training_episodes,
            stale_episodes=training_episodes
            - self.observations.get(content, Observation()).training_episodes,
        )

    def get_declared_caps(self, run_caps: EpisodeMaxima) -> EpisodeMaxima:
        """A cap that is declared for an audit stays with the run, and replaces that of `run_caps`."""
        return run_caps.override(self.samples[-1].declared_caps) if self.samples else run_caps

    def get_pool(self, policy: Policy, game: GameKey, declared_caps: EpisodeMaxima) -> Pool:
        samples = [audit.sample for audit in self.get_audits(policy, game) if audit.sample]
        derived = EpisodeMaxima.intersect(sample.derived_caps for sample in samples)
        pool = Pool(
            policy,
            game,
            [sample.episodes.to_episodes() for sample in samples],
            replace(self.get_cap_sources(game.content, declared_caps), derived=derived),
            self.get_alpha(policy, game),
            list(dict.fromkeys(obstacle for sample in samples for obstacle in sample.obstacles)),
            self.observations.get(game.content, Observation()).random_play,
        )
        for sample in samples:
            pool = pool.add_charges(sample.charges or {})
        return pool

    def is_unfinished(self, policy: Policy, game: GameKey, budgets: Sequence[Budget]) -> bool:
        """Whether the stored episodes are within `budgets`, but too few to support the caps."""
        pool = self.get_pool(policy, game, self.get_declared_caps(EpisodeMaxima()))
        evaluation = self.evaluate(policy, game, budgets)
        if evaluation is None or evaluation.is_within_budgets:
            return False
        return all(test.verdict == "within" for test in pool.test_budgets(budgets))

    def evaluate(self, policy: Policy, game: GameKey, budgets: Sequence[Budget]) -> Evaluation | None:
        """Derive the verdicts from the stored episodes. Returns None if there are none."""
        if not (audits := self.get_audits(policy, game)):
            return None
        latest, sample = audits[-1].evaluation, audits[-1].sample
        pool = self.get_pool(policy, game, self.get_declared_caps(EpisodeMaxima()))
        pool = replace(pool, requires_support=bool(sample and sample.requires_support))
        return pool.evaluate(budgets, latest.seed, latest.new_episodes or 0, latest.in_game)
