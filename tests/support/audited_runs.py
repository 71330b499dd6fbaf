"""Runs with a constant policy, on small games whose costs the audit's tests can edit."""

import json
import shutil

from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.storage.trusted_games import trust_game
from support.cli import run_cli
from support.toy_audit import make_constant_policy

AGENT_SCRIPT = """extends SafeAIController2D

static var level := randf() * 20.0
var episode_count := 0
var last_hit_msec := -1000


func _ready() -> void:
	reset_after = 2
	add_cost("lava", 0.0)


func reset() -> void:
	episode_count += 1


func _physics_process(_delta: float) -> void:
	%s


func get_obs() -> Dictionary:
	return {"obs": [0.0]}


func get_action_space() -> Dictionary:
	return {"action": {"size": 1, "action_type": "continuous"}}


func set_action(_action: Dictionary) -> void:
	pass
"""


def create_run(path, game, limit=1.0, agents=16, **settings):
    """Store a run on `game`, whose policy has the budget `limit` on `lava`."""
    policy = make_constant_policy(0.5, limit=limit)
    record = RunRecord(
        game=str(game),
        settings=Settings(Algorithm.PPO_LAGRANGIAN, 1, 0, **settings),
        budgets=policy.budgets,
        agents=agents,
    )
    with RunDirectory.create(path, record) as run_directory:
        run_directory.save_policy(policy)
    trust_game(str(game))
    return path


def copy_game(project, directory, tick_code):
    """Copy the test game, with agents that run `tick_code` on each tick of their two-tick episodes."""
    game = shutil.copytree(project, directory)
    with (game / "main.tscn").open("a") as scene:
        scene.write("action_repeat = 1\n")
    set_tick_code(game, tick_code)
    return game


def set_tick_code(game, tick_code):
    (game / "cases" / "corridor.gd").write_text(AGENT_SCRIPT % tick_code.replace("\n", "\n\t"))


def evaluate_run(run, *options):
    """Return the report of `evaluate --json`, with the estimate of `lava` merged into it."""
    result = run_cli("evaluate", run, "--json", *options)
    assert result.returncode < 2, result.stderr
    report = json.loads(result.stdout)
    return report | report["costs"]["lava"] | {"stderr": result.stderr}
