"""Runs that are made to fail in each way. Every other test's run is healthy: a finding would fail it."""

import pytest

from godot_safe_rl import CPO, GridworldEnv, LagrangianPPO, TrainingWarning
from support.envs import ConstantEnv, ThrottleEnv, make_vec_env


class UnavoidableCostEnv(ThrottleEnv):
    """Each episode starts with a cost of 3 that no action avoids, and only high throttle adds to it."""

    def compute_outcome(self, action):
        return super().compute_outcome(action)[0], {
            "cost": 3.0 * (self.step_count == 1) + max(0.0, float(action[0]))
        }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "expected_text", "env", "options"),
    [
        ("never_fires", "godot-safe-rl check", lambda: make_vec_env(ConstantEnv, info={"cost": 0}), {}),
        ("always_fires", "only on a violation", lambda: make_vec_env(ConstantEnv), {}),
        ("lambda_flat", "Raise lr_lambda", lambda: make_vec_env(ThrottleEnv), {"lr_lambda": 1e-6}),
        ("standing_still", "Loosen", lambda: make_vec_env(ThrottleEnv), {"constraint_threshold": 0}),
        ("standing_still", "lagrange_lambda", lambda: make_vec_env(ThrottleEnv), {"lagrange_lambda": 1e4}),
        ("unreachable", "out of reach", lambda: make_vec_env(UnavoidableCostEnv), {}),
        ("unreachable", "out of reach", lambda: make_vec_env(UnavoidableCostEnv), {"algorithm": CPO}),
        (
            "oscillating",
            "Lower lr_lambda",
            lambda: make_vec_env(ThrottleEnv),
            {"lr_lambda": 3, "learning_rate": 3e-3},
        ),
    ],
)
def test_diagnosis_failing_run_reports_finding_once(kind, expected_text, env, options):
    options = {"algorithm": LagrangianPPO, "constraint_threshold": 2} | options
    model = options.pop("algorithm")("MlpPolicy", env(), n_steps=40, batch_size=160, seed=0, **options)
    early_findings = []
    with pytest.warns(TrainingWarning, match=expected_text) as caught_warnings:
        model.learn(32_000, callback=lambda *_: not early_findings.extend(model.diagnosis))
    assert [(finding.kind, finding.cost) for finding in model.diagnosis] == [(kind, "cost")]
    assert kind in {finding.kind for finding in early_findings}
    assert len(caught_warnings) == 1


@pytest.mark.slow
def test_diagnosis_slack_budget_reports_nothing():
    model = LagrangianPPO(
        "MlpPolicy", make_vec_env(GridworldEnv, 16), n_steps=32, constraint_threshold=0.5, seed=0
    )
    assert model.learn(60_000).diagnosis == []
    assert model.constraints.episode_reward > 0.9
