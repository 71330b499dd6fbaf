"""Compares the addon's GDScript inference with PyTorch and NumPy."""

import json
import subprocess

import numpy as np
import pytest

from godot_safe_rl.algorithms.conversion import convert_to_policy
from godot_safe_rl.policy.file import Layer
from support.policies import (
    ACTIONS,
    assert_same_distribution,
    compute_python_actions,
    compute_torch_outputs,
    make_interface,
    make_random_model,
    sample_observations,
)
from support.strategies import draw_examples, mutate_json


@pytest.fixture
def run_gdscript_policy(engine, project, tmp_path):
    def run_gdscript_policy(*jobs):
        path = tmp_path / "jobs.json"
        path.write_text(json.dumps([{"policy": p, "observations": rows.tolist()} for p, rows in jobs]))
        command = [engine, "--headless", "--path", project, "--script", "decide.gd", f"--jobs={path}"]
        result = subprocess.run([*command, "--env_seed=0"], capture_output=True, text=True, timeout=60)
        assert "ERROR" not in result.stderr
        return json.loads(path.read_text(encoding="utf-8"))

    return run_gdscript_policy


def to_action_rows(result):
    return np.array([np.hstack(list(action.values())) for action in result["actions"]])


@pytest.mark.parametrize(
    ("kind", "style"),
    [
        *(pytest.param(kind, "ours", marks=pytest.mark.slow) for kind in ACTIONS),
        pytest.param("mixed", "plain", marks=pytest.mark.slow),
        ("mixed", "sharpened"),
    ],
)
def test_safe_policy_on_random_observations_matches_torch_outputs_and_numpy_samples(
    run_gdscript_policy, kind, style
):
    interface = make_interface(kind)
    model = make_random_model(interface, style)
    sampled_policy = convert_to_policy(model, interface, {})
    mean_policy = sampled_policy.model_copy(update={"action_mode": "mean"})
    rows, obs = sample_observations(interface, 10_000)
    # The observation with the smallest outputs gives the action distribution with the most entropy.
    repeated_indices = np.full(10_000, np.abs(compute_torch_outputs(model, obs)).max(axis=1).argmin())
    mean_result, sampled_result = run_gdscript_policy(
        (mean_policy.model_dump(), rows), (sampled_policy.model_dump(), rows[repeated_indices])
    )
    np.testing.assert_allclose(mean_result["outputs"], compute_torch_outputs(model, obs), rtol=0, atol=1e-4)
    np.testing.assert_allclose(
        to_action_rows(mean_result), compute_python_actions(mean_policy, obs), rtol=0, atol=1e-4
    )
    assert list(mean_result["actions"][0]) == [name for name, _, _ in ACTIONS[kind]]
    assert_same_distribution(
        to_action_rows(sampled_result),
        compute_python_actions(sampled_policy, {name: part[repeated_indices] for name, part in obs.items()}),
    )


@pytest.mark.parametrize(
    ("kind", "outputs", "expected"),
    [
        ("discrete", [-9, -3, -2, -4, -2], [2]),
        ("mixed", [7, -7, -30, -11, -12, -13, -14], [1, -1, 0]),
        ("mixed", [0, 0, 1, 11, 12, 1, 1], [0, 0, 1]),
    ],
)
def test_safe_policy_on_extreme_outputs_selects_and_clips_as_python(
    run_gdscript_policy, kind, outputs, expected
):
    interface = make_interface(kind)
    overrides = {"layers": [Layer(weight=[[0] * 22] * len(outputs), bias=outputs)], "action_mode": "mean"}
    policy = convert_to_policy(make_random_model(interface), interface, {}).model_copy(update=overrides)
    rows, obs = sample_observations(interface, 1)
    (result,) = run_gdscript_policy((policy.model_dump(), rows))
    assert to_action_rows(result).tolist() == compute_python_actions(policy, obs).tolist() == [expected]


@pytest.mark.slow
def test_safe_policy_on_mutated_file_reports_error_or_acts(run_gdscript_policy):
    interface = make_interface("mixed", [("obs", 2)])
    valid_file = convert_to_policy(
        make_random_model(interface, "sharpened", net_arch=[2]), interface, {}
    ).model_dump(mode="json")
    mutated_files = [
        json.loads(json.dumps(x), parse_constant=str) for x in draw_examples(mutate_json(valid_file), 1500)
    ]
    files = [valid_file, valid_file | {"format": 9}, valid_file | {"activation": "gelu"}, *mutated_files]
    results = run_gdscript_policy(*((file, np.ones((1, 2))) for file in files))
    assert [result["error"][:14] for result in results[:3]] == ["", "has format 9, ", "has an activat"]
    assert all(not result["actions"][0] for result in results if result["error"])
    assert 100 < sum(bool(result["actions"][0]) for result in results) < 1000
