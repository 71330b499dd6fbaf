"""The `runs` command, and the events of `--piped`."""

import json
import shutil
import subprocess

import pytest

from godot_safe_rl.storage.run_directory import RunDirectory
from support.audited_runs import copy_game, create_run, evaluate_run, set_tick_code
from support.cli import CLI_COMMAND, run_cli


def list_runs(directory):
    result = run_cli("runs", directory, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["runs"]


def test_runs_with_unaudited_and_damaged_run_lists_both_without_verdict(tmp_path):
    create_run(tmp_path / "a", tmp_path / "missing game")
    damaged_run = create_run(tmp_path / "b [red]", tmp_path / "missing game")
    (damaged_run / "policy.json").write_text("{")
    damaged, unaudited = list_runs(tmp_path)
    assert "policy.json" in damaged["error"]
    assert (damaged["verdict"], unaudited["verdict"], unaudited["error"]) == ("unaudited", "unaudited", None)
    assert list_runs(tmp_path / "a") == [unaudited]
    assert "b [red]" in run_cli("runs", tmp_path).stdout
    assert run_cli("runs", tmp_path / "missing").returncode == 2


@pytest.mark.slow
def test_runs_reports_worst_preset_and_marks_edited_game_stale(project, tmp_path):
    game = copy_game(project, tmp_path / "game", 'add_cost("lava", 0.1)')
    run = create_run(tmp_path / "runs" / "a", game)
    strict = RunDirectory(run).get_preset("very strict").path
    shutil.copytree(create_run(tmp_path / "strict", game, limit=0.01), strict)
    evaluate_run(run)
    assert list_runs(run)[0]["verdict"] == "unaudited"
    evaluate_run(strict)
    (summary,) = list_runs(run.parent)
    verdicts = {policy["preset"]: policy["verdict"] for policy in summary["policies"]}
    assert verdicts == {"default": "within", "very strict": "over"}
    assert (summary["verdict"], summary["is_stale"]) == ("over", False)
    set_tick_code(game, 'add_cost("lava", 5.0)')
    assert list_runs(run)[0]["is_stale"]
    assert "over (stale)" in run_cli("runs", run).stdout


def read_events(spawn_process, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return [json.loads(line) for line in spawn_process(*CLI_COMMAND, "--piped", *arguments, **pipes).stdout]


def test_piped_command_with_error_writes_only_exit_event(spawn_process, tmp_path):
    (event,) = read_events(spawn_process, "runs", tmp_path / "missing")
    assert (event["type"], event["status"]) == ("exit", 2)
    assert "is not a directory" in event["error"]


@pytest.mark.slow
def test_piped_evaluate_writes_audit_progress_result_and_exit_events(project, spawn_process, tmp_path):
    run = create_run(tmp_path / "run", copy_game(project, tmp_path / "game", 'add_cost("lava", 5.0)'))
    *progress, result, exit_event = read_events(spawn_process, "evaluate", run, "--json")
    assert {event["type"] for event in progress} == {"audit"}
    assert result["value"]["costs"]["lava"]["verdict"] == "over"
    assert exit_event == {"type": "exit", "status": 1, "error": None}
