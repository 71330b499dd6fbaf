"""Launches a game with all of its policies connected."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack

from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.safe_sync import get_policy_games
from godot_safe_rl.errors import GameError, UsageError
from godot_safe_rl.protocol.handshake import select_policy_name
from godot_safe_rl.specs.game import Launcher, derive_game_seed
from godot_safe_rl.training.teams.lineup import Lineup
from godot_safe_rl.training.teams.scheduler import Scheduler
from godot_safe_rl.training.teams.shared_game import PolicyView, SharedGame


def launch_shared_games(
    launcher: Launcher, seed: int, lineup: Lineup, policy_name: str | None, scheduler: Scheduler
) -> list[SharedGame]:
    """Home teams are those of `policy_name`, or with None of any policy. `launcher` needs `all_policies`."""
    with ExitStack() as cleanup:
        processes = launcher(seed)
        for process in processes:
            cleanup.callback(process.close)
        shared_games: list[SharedGame] = []
        for index, games in enumerate(map(get_policy_games, processes)):
            if shared_games and games.keys() != shared_games[0].games.keys():
                raise GameError(
                    f"The game processes differ: one has the policies {list(shared_games[0].games)}, "
                    f"another {list(games)}."
                )
            agent_counts = {name: len(game.spec.agents) for name, game in games.items()}
            home_policies = (
                list(games) if policy_name is None else [select_policy_name(agent_counts, policy_name)]
            )
            shared_games.append(
                SharedGame(games, lineup, home_policies, derive_game_seed(seed, index), scheduler)
            )
        cleanup.pop_all()
    return shared_games


class LockstepGames:
    """A `GameGroup` for each policy, over the same processes. Their learners step them in turns."""

    def __init__(self, launcher: Launcher, seed: int, lineup: Lineup) -> None:
        self.lineup, self.scheduler = lineup, Scheduler()
        self._shared_games = launch_shared_games(launcher, seed, lineup, None, self.scheduler)
        try:
            self.groups = {name: self._create_group(name) for name in sorted(self._shared_games[0].games)}
        except BaseException:
            self.close()
            raise

    def run_learners(self, tasks: Mapping[str, Callable[[], object]]) -> None:
        """Run each policy's task. It must leave its policy in `lineup.partners` when it returns."""

        def create_task(policy_name: str) -> Callable[[], None]:
            def run_learner() -> None:
                tasks[policy_name]()
                self.lineup.learners.remove(policy_name)

            return run_learner

        self.lineup.learners = set(tasks)
        try:
            self.scheduler.run_tasks([create_task(name) for name in tasks])
        finally:
            self.lineup.learners = set()

    def compute_agent_share(self, policy_name: str) -> float:
        """Return the fraction of the game's agents that an audit of `policy_name` measures."""
        total_count = sum(
            len(game.spec.agents) for shared in self._shared_games for game in shared.games.values()
        )
        return sum(shared.count_audited_agents(policy_name) for shared in self._shared_games) / total_count

    def close(self) -> None:
        for shared in self._shared_games:
            for game in shared.games.values():
                game.close()

    def _create_group(self, policy_name: str) -> GameGroup:
        views = [
            PolicyView(shared, policy_name)
            for shared in self._shared_games
            if len(shared.home_rows[policy_name])
        ]
        if not views:
            raise UsageError(
                f"One team learns in each match, and the game has no match left for {policy_name!r}. "
                "Pass --processes 2, or add a second arena."
            )
        return GameGroup(views)
