from godot_safe_rl.reporting.page import render_page
from godot_safe_rl.reporting.results import group_runs
from godot_safe_rl.storage.run_directory import RunDirectory
from support.runs import copy_stored_run


def test_render_page_with_unaudited_run_lists_its_budgets(example_run):
    page = render_page(group_runs([RunDirectory(example_run)]))
    assert "<h2>Cost: hazard</h2>" in page
    assert "hazard 5" in page
    assert "Not audited." in page


def test_render_page_with_one_run_opens_with_verdict_and_has_no_front(tmp_path):
    page = render_page(group_runs([RunDirectory(copy_stored_run("run-format-4", tmp_path))]))
    assert page.index("This policy can ship.") < page.index("Every budget holds") < page.index("<svg")
    assert "Pareto" not in page
