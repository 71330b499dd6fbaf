"""Starting from another run's policy."""

import numpy as np
import pytest
import torch

from godot_safe_rl import UsageError
from godot_safe_rl.policy.file import FLOAT32_MAX
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.training.game_source import GameSource
from godot_safe_rl.training.runner import TrainingRunner


def make_runner(path, game="SafeSailing-v0", budget=1, algo="ppo-lagrangian", **options):
    settings = Settings(Algorithm(algo), 6000, 0, **options)
    record = RunRecord(game=game, settings=settings, budgets={"cost": budget})
    source = GameSource(game, None, None)
    games, target = source.launch_headless(8, 0), source.create_audit_target(8)
    return TrainingRunner(games, record, RunDirectory(path), None, "cpu", target)


@pytest.fixture(scope="module", params=[False, True])
def source_run(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("first")
    run = make_runner(path, sharpen=request.param)
    run.train_policy(lambda _: None)
    return str(path), run


@pytest.mark.parametrize("algo", ["ppo-lagrangian", "cpo"])
def test_warm_start_copies_policy_scaling_and_lambda(source_run, algo, tmp_path):
    path, old = source_run
    new = make_runner(tmp_path, algo=algo, budget=2, start_from=path)
    assert new.export_policy().compute_digest() == old.export_policy().compute_digest()
    assert new.learner.model.lagrange_lambda == old.learner.model.lagrange_lambda > 0
    torch.testing.assert_close(*(run.learner.model.policy.mlp_extractor.state_dict() for run in (new, old)))
    new.train_policy(lambda _: None)
    before, after = old.export_policy(), new.export_policy()
    assert after.compute_digest() != before.compute_digest()
    np.testing.assert_allclose(after.normalisation.gain, before.normalisation.gain, rtol=0.05)
    # The run no longer needs the one that it came from.
    assert (
        make_runner(tmp_path, algo=algo, start_from="gone").export_policy().compute_digest()
        == after.compute_digest()
    )


def test_warm_start_other_unit_or_baseline_ignores_lambda(source_run, tmp_path):
    path, _ = source_run
    assert make_runner(tmp_path, budget="5% of steps", start_from=path).learner.model.lagrange_lambda == 0
    assert (
        make_runner(tmp_path, algo="penalty", penalty=7, start_from=path).learner.model.lagrange_lambda == 7
    )


def test_warm_start_other_game_or_network_raises(source_run, tmp_path):
    path, old = source_run
    with pytest.raises(UsageError, match=r"The policy is for .* but the game has"):
        make_runner(tmp_path, "SafeGridworld-v0", start_from=path)
    with pytest.raises(UsageError, match="same --sharpen"):
        make_runner(tmp_path, start_from=path, sharpen=not old.export_policy().sharpening)
    with pytest.raises(UsageError, match="not a run"):
        make_runner(tmp_path, start_from=str(tmp_path))


def test_warm_start_unnormalised_policy_raises(source_run, tmp_path):
    policy, raw = source_run[1].export_policy(), RunDirectory(tmp_path / "raw")
    unclipped = policy.normalisation.model_copy(update={"clip": FLOAT32_MAX})
    raw.save_policy(policy.model_copy(update={"normalisation": unclipped}))
    with pytest.raises(UsageError, match="on normalised observations"):
        make_runner(tmp_path, start_from=str(raw.path))
