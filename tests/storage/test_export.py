import json

import pytest

from support.cli import run_cli


@pytest.mark.slow
def test_export_after_each_audit_follows_decisive_verdict(engine, example_run, tmp_path):
    output_path = tmp_path / "a game" / "policy.json"

    def run_export(*options):
        result = run_cli("export", example_run, "--out", output_path, *options)
        return result.returncode, result.stderr

    assert "has not been audited" in run_export()[1]
    small_audit = run_cli("evaluate", example_run, "--seed=1", "--episodes=32")
    assert (small_audit.returncode, "more episodes would decide speed" in small_audit.stdout) == (1, True)
    status, errors = run_export()
    assert (status, "speed is undecided" in errors, output_path.exists()) == (1, True, False)
    assert run_export("--force")[0] == 0
    assert json.loads(output_path.read_text())["audit"]["costs"]["speed"]["verdict"] == "undecided"

    full_audit = run_cli(
        "evaluate", example_run, "--seed=2", "--episodes=512", "--in-game", "--json", "--cap=hazard=200"
    )
    report = json.loads(full_audit.stdout)
    assert (full_audit.returncode, report["in_game"], report["costs"]["hazard"]["cap"]) == (0, True, 200)
    shipped_audit = json.loads((example_run / "policy.json").read_text())["audit"]
    assert report["reward"]["mean"] == pytest.approx(shipped_audit["reward"]["mean"], abs=0.5)
    assert (run_export()[0], json.loads(output_path.read_text())["audit"]) == (0, report)

    # An audit applies only to the policy with the same digest.
    policy = json.loads((example_run / "policy.json").read_text())
    policy["layers"][0]["bias"][0] += 1
    (example_run / "policy.json").write_text(json.dumps(policy))
    assert "has not been audited" in run_export()[1]
