"""An agent's episodes do not depend on the other agents, or on the sync node."""

import json
import random
import shutil
import subprocess

import pytest

from godot_safe_rl import GameError, GodotSafeWrapper
from godot_safe_rl.engine.project import prepare_command
from support.envs import make_zero_actions
from support.processes import find_free_port

SCENE_COUNT = 32
EPISODE_COUNT = 3
BURN_TRIGGERS = ["ready", "physics_process", "process", "deferred", "timer_node", "episode_ended"]
BURN_CLOCKS = [
    *("await", "await_chain", "await_after_free", "method", "lambda", "polled", "physics_timer"),
    *("tween", "await_tween", "physics_frame", "process_frame"),
]


def generate_scene(rng):
    motion = rng.choice(["character", "rigid", "platform", "sleeping"])
    ticks, speed = rng.randint(12, 40), rng.choice([1.8, 3.0, 6.0])
    # The body first touches the Area on this tick, which is often the last.
    entry_tick = rng.choice([None, ticks, ticks, ticks - 1, rng.randint(4, ticks)])
    has_area = entry_tick is not None and motion in ("character", "rigid")
    return {
        "motion": motion,
        "ticks": ticks,
        "speed": speed,
        "area_x": (entry_tick - 0.5) * speed / 60 + 0.22 if has_area else 0,
        "ending": "done" if motion == "sleeping" else rng.choice(["done", "time_limit"]),
        "clock": rng.choice(["tree_timer", "timer_node", "tween"]),
        "burn_ticks": rng.randint(2, 11),
        "is_reset_deferred": rng.random() < 0.25,
        "burner": {
            "trigger": rng.choice(BURN_TRIGGERS),
            "clock": rng.choice(BURN_CLOCKS),
            "burn_ticks": rng.randint(3, 30),
            "period_ticks": rng.randint(4, 12),
        },
    }


def run_game(game, *arguments):
    command = [*prepare_command(game, None).arguments, "--headless", "--fixed-fps", "60", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)


def collect_episode_costs(env):
    """Return each agent's first episodes, as their nonzero costs by name."""
    episodes = [[{}] for _ in range(env.num_envs)]
    env.reset()
    while min(map(len, episodes)) <= EPISODE_COUNT:
        _, _, dones, infos = env.step(make_zero_actions(env))
        for agent_episodes, done, info in zip(episodes, dones, infos, strict=True):
            totals = agent_episodes[-1]
            assert info["active"] or not totals
            totals |= {name: totals.get(name, 0) + cost for name, cost in info["costs"].items() if cost}
            if done:
                agent_episodes.append({})
    return [agent_episodes[:EPISODE_COUNT] for agent_episodes in episodes]


@pytest.mark.parametrize(
    ("seed", "agents", "action_repeat"),
    [
        (0, 32, 4),
        pytest.param(1, 256, 8, marks=pytest.mark.slow),
        pytest.param(2, 64, 1, marks=pytest.mark.slow),
        pytest.param(3, 1, 3, marks=pytest.mark.slow),
    ],
)
def test_generated_scenes_match_ledger_without_sync(
    launch_case, physics, tmp_path, seed, agents, action_repeat
):
    rng = random.Random(seed)
    scenes = [generate_scene(rng) for _ in range(min(agents, SCENE_COUNT))]
    path = tmp_path / "scenes.json"
    path.write_text(json.dumps(scenes))
    options = [f"--scenes={path}", f"--episodes={EPISODE_COUNT}", f"--flat={physics['flat']}"]
    result = run_game(physics["game"], "--script", "res://ledger.gd", *options)
    ledger = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("[")]
    assert len(ledger) == len(scenes), result.stderr

    env = launch_case("generated", agents=agents, action_repeat=action_repeat, scenes=path, **physics)
    mismatches = [
        (scenes[index % len(scenes)], episodes, ledger[index % len(scenes)])
        for index, episodes in enumerate(collect_episode_costs(env))
        if episodes != ledger[index % len(scenes)]
    ]
    assert not mismatches, "\n".join(map(str, mismatches[:6]))


@pytest.mark.parametrize(
    ("clock", "settle_ticks"),
    [
        ("await", 0),
        *((clock, 2) for clock in ("await", "deferred", "after_free", "after_temporaries", "tween")),
    ],
)
@pytest.mark.slow
def test_timer_started_in_reset_is_held_during_settle_ticks(launch_case, clock, settle_ticks):
    env = launch_case("reset_timer", agents=8, clock=clock, settle_ticks=settle_ticks)
    assert collect_episode_costs(env) == [[{"burn": 10}] * EPISODE_COUNT] * 8


@pytest.mark.parametrize(("trigger", "agents"), [("area", 1), ("shared_area", 8), ("set_action", 8)])
def test_timer_that_outlasts_episode_keeps_its_length(launch_case, trigger, agents):
    env = launch_case("started_timer", agents=agents, trigger=trigger, clock="await")
    assert collect_episode_costs(env) == [[{"burn": 5}, {"burn": 10}, {"burn": 10}]] * agents


@pytest.mark.parametrize(("clock", "name"), [("await", r"create_timer\(\) timer"), ("tween", "tween")])
def test_timer_without_owner_that_changes_held_arena_raises(launch_case, clock, name):
    env = launch_case("started_timer", agents=2, trigger="tree_signal", clock=clock)
    with pytest.raises(GameError, match=rf"A {name} changed .*Agent\d.*Use a Timer node"):
        collect_episode_costs(env)


def test_timer_without_owner_that_changes_no_arena_is_accepted(launch_case):
    env = launch_case("started_timer", agents=2, trigger="tree_signal", unrelated=1)
    assert collect_episode_costs(env) == [[{}] * EPISODE_COUNT] * 2


@pytest.mark.slow
def test_example_needs_no_inactive_step(engine):
    env = GodotSafeWrapper(agents=16, processes=1, seed=0)
    env.reset()
    steps = [env.games.step(make_zero_actions(env)) for _ in range(300)]
    env.close()
    assert any(step.dones.any() for step in steps)
    assert all(step.active.all() for step in steps)


@pytest.mark.parametrize("timer", ["tree", "node"])
def test_game_that_pauses_at_episode_end_stays_paused(project, timer):
    assert "paused=true tick=20" in run_game(project, "--case=boundary", f"--pause={timer}").stdout


def test_cost_in_episode_ended_handler_counts_and_zero_reset_after_is_no_limit(launch_case):
    episodes = collect_episode_costs(launch_case("boundary", agents=2))
    assert episodes == [[{"handler": 1, "ticks": 20}] * EPISODE_COUNT] * 2


@pytest.mark.slow
def test_named_scene_runs_when_project_disables_overrides(launch_case, project, tmp_path):
    game = shutil.copytree(project, tmp_path / "game")
    scene = shutil.copy(game / "main.tscn", game / "named.tscn")
    with (game / "project.godot").open("a") as file:
        file.write("\n[application]\nconfig/disable_project_settings_override=true\n")
    assert launch_case("boundary", scene).games.spec.path == str(scene)


@pytest.mark.slow
def test_headless_game_without_trainer_names_port_and_fails(project):
    port = find_free_port()
    result = run_game(project, "--case=boundary", f"--port={port}")
    assert (result.returncode, f"No trainer is listening on port {port}" in result.stderr) == (1, True)


def test_packed_float_observation_with_2d_in_name_keeps_floats(launch_case):
    obs = launch_case("boundary").reset()
    assert {name: values[0].tolist() for name, values in obs.items()} == {
        "lidar2d": [0.25, -1.5],
        "int32": [1, 2],
        "int64": [3],
        "bytes": [4],
    }
