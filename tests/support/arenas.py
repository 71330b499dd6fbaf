"""Plays the scripts in tests/game/arenas under a tiler."""

from support.envs import make_zero_actions

EPISODE_TICKS = 24


def play_episodes(env, episode_count=2):
    """Return the last info of each agent's first episodes, as a list per agent."""
    env.reset()
    episodes = [[] for _ in range(env.num_envs)]
    while min(map(len, episodes)) < episode_count:
        _, _, dones, infos = env.step(make_zero_actions(env))
        for index in dones.nonzero()[0]:
            episodes[index].append(infos[index])
    return [infos[:episode_count] for infos in episodes]


def launch_scenarios(launch_case, arena, scenarios, **options):
    return launch_case("tiled", arena=arena, scenarios=",".join(scenarios), agents=len(scenarios), **options)


def record_events(launch_case, arena, scenarios, **options):
    """Return each scenario's events, and assert that its second episode and its costs match them."""
    env = launch_scenarios(launch_case, arena, scenarios, **options)
    events = []
    for scenario, (first, second) in zip(scenarios, play_episodes(env), strict=True):
        assert first["events"] == second["events"], scenario
        charges = [ticks for name, ticks in first["events"].items() if name != "collision"]
        assert first["ep_cost"] == second["ep_cost"] == sum(map(len, charges)), scenario
        events.append(first["events"])
    return events


def list_ticks(first, last=EPISODE_TICKS):
    return list(range(first, last + 1))
