"""Games that a naive audit gets wrong, on the real engine."""

import json
import re
import shutil
import subprocess

import pytest

from godot_safe_rl.audit.caps import EpisodeMaxima
from godot_safe_rl.audit.records import Observation
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.game_source import GameSource
from godot_safe_rl.training.run_audit import RunAuditor
from support.audited_runs import copy_game, create_run, evaluate_run, set_tick_code
from support.cli import run_cli

pytestmark = pytest.mark.slow

SAFE, UNSAFE = 'add_cost("lava", 0.1)', 'add_cost("lava", 10.0)'


def test_cost_that_grows_with_each_episode_is_named_as_drift(project, tmp_path):
    game = copy_game(project, tmp_path / "game", 'add_cost("lava", episode_count / 2.0)')
    result = run_cli("evaluate", create_run(tmp_path / "run", game, limit=100))
    assert (result.returncode, "The cost lava drifts" in result.stdout) == (1, True)


def test_level_drawn_at_launch_makes_launch_the_sampling_unit(project, tmp_path):
    game = copy_game(project, tmp_path / "game", 'add_cost("lava", level / 2.0)')
    report = evaluate_run(create_run(tmp_path / "run", game, limit=8), "--episodes=1000")
    assert (report["sampling_unit"], report["verdict"]) == ("launch", "undecided")
    assert report["low"] < 10 < report["high"]


@pytest.mark.parametrize(("amount", "verdict"), [(1.0, "undecided"), (0.0, "within")])
def test_wall_clock_prevents_within_only_if_it_changes_play(project, tmp_path, amount, verdict):
    tick_code = f"""if Time.get_ticks_msec() - last_hit_msec >= 250:
	last_hit_msec = Time.get_ticks_msec()
	add_cost("lava", {amount})"""
    game = copy_game(project, tmp_path / "game", tick_code)
    report = evaluate_run(create_run(tmp_path / "run", game, limit=8))
    assert report["verdict"] == verdict
    assert ("Time.get_ticks_msec at res://cases/corridor.gd" in str(report["obstacles"])) == bool(amount)


def test_costly_agents_spawned_after_start_are_audited(project, tmp_path):
    tick_code = """if episode_count == 5 and name == "Agent0" and get_child_count() == 0:
	add_child(get_script().new())
add_cost("lava", 0.1 if name.begins_with("Agent") else 100.0)"""
    report = evaluate_run(
        create_run(tmp_path / "run", copy_game(project, tmp_path / "game", tick_code)), "--episodes=600"
    )
    assert (report["verdict"], report["obstacles"]) == ("over", [])


def test_disaster_in_script_that_training_never_met_prevents_within(project, tmp_path):
    tick_code = """reset_after = 100
add_cost("lava", 0.005)
if randf() < 0.000005:
	add_cost("lava", 10000.0)"""
    game = copy_game(project, tmp_path / "game", tick_code)
    run = create_run(tmp_path / "run", game)
    training = Observation(training_maxima=EpisodeMaxima(totals={"lava": 0.5}), training_episodes=2000)
    RunDirectory(run).save_observations({GameSource(game, None, None).compute_content_digest(): training})
    result = run_cli("evaluate", run, "--seed=0", "--episodes=100")
    assert (result.returncode, "can charge 10,000 of lava at once" in result.stdout) == (1, True)


def test_run_in_copied_project_plays_the_copy(project, tmp_path):
    game = copy_game(project, tmp_path / "game", SAFE)
    assert evaluate_run(create_run(game / "runs" / "a", game))["verdict"] == "within"
    copy = shutil.copytree(game, tmp_path / "copy")
    assert run_cli("export", copy / "runs" / "a", "--out", copy / "policy.json").stdout.startswith("Wrote")
    set_tick_code(copy, UNSAFE)
    run_cli("report", copy / "runs" / "a", "--out", tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["runs"][0]["audit_is_stale"]
    report = evaluate_run(copy / "runs" / "a")
    assert (report["verdict"], f"Auditing on {copy}." in report["stderr"]) == ("over", True)


def test_run_follows_moved_project_and_keeps_its_audit(project, tmp_path):
    game = copy_game(project, tmp_path / "game", SAFE)
    run = create_run(tmp_path / "run", game)
    evaluate_run(run)
    moved = game.rename(tmp_path / "moved")
    assert "If it has moved, pass --game" in run_cli("evaluate", run).stderr
    set_tick_code(moved, UNSAFE)
    assert evaluate_run(run, "--game", moved)["verdict"] == "over"
    result = run_cli("export", run, "--out", tmp_path / "policy.json")
    assert (result.returncode, "lava is over" in result.stderr, result.stdout) == (1, True, "")


def test_budget_tightened_in_scene_is_reported_and_blocks_export(project, tmp_path):
    game = copy_game(project, tmp_path / "game", SAFE)
    run = create_run(tmp_path / "run", game)
    evaluate_run(run)
    with (game / "main.tscn").open("a") as scene:
        scene.write('budgets = {"lava": 0.1}\n')
    result = run_cli("export", run, "--out", tmp_path / "policy.json")
    assert (result.returncode, "budget for lava has changed to 0.1" in result.stderr) == (1, True)


def test_script_saved_during_audit_discards_that_launch(project, tmp_path):
    game = copy_game(project, tmp_path / "game", SAFE)
    run_directory = RunDirectory(create_run(tmp_path / "run", game))
    evaluation = RunAuditor(run_directory, None, None).audit_policy(0, lambda _: set_tick_code(game, UNSAFE))
    assert (evaluation.costs["lava"].mean, len(run_directory.load_evidence().audits)) == (20, 1)


@pytest.mark.screen
def test_replay_of_undeclared_cost_reproduces_it(project, tmp_path, virtual_display):
    game = copy_game(project, tmp_path / "game", 'if episode_count > 2:\n\tadd_cost("late", randf())')
    run = create_run(tmp_path / "run", game)
    evaluate_run(run, "--episodes=64")
    result = run_cli("watch", run, "--worst", "--cost=late")
    assert (result.returncode, "again." in result.stdout) == (0, True), result.stderr


WARNING_PRINTER = """extends SceneTree
func _initialize():
	for audit in [null, {"costs": {"lava": {"verdict": "over"}}}, {"costs": {"lava": {"verdict": "within"}}}]:
		var root_node: Node = load("res://main.tscn").instantiate()
		var sync := root_node.get_node("SafeSync")
		sync.policy_file = JSON.new()
		sync.policy_file.data = {"audit": audit}
		print("warned=", "has no audit" in " ".join(sync._get_configuration_warnings()))
		root_node.free()
	quit()
"""


def test_policy_file_without_within_audit_has_configuration_warning(engine, project, tmp_path):
    (tmp_path / "print.gd").write_text(WARNING_PRINTER)
    command = engine, "--headless", "--path", project, "--script", tmp_path / "print.gd"
    output = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert re.findall(r"warned=(\w+)", output) == ["true", "true", "false"]
