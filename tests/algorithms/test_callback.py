import pytest
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from godot_safe_rl import LagrangianCallback, LagrangianPPO, TrainingWarning, UsageError
from godot_safe_rl.algorithms.on_policy.callback import compute_gain_scale
from support.envs import ConstantEnv, make_vec_env
from support.runs import read_scalars

pytestmark = pytest.mark.filterwarnings("ignore:λ moves once a rollout")
each_algorithm = pytest.mark.parametrize("algorithm", [LagrangianPPO, PPO])


def make_model(algorithm, env, **options):
    return algorithm("MlpPolicy", env, n_steps=40, batch_size=40, n_epochs=1, device="cpu", **options)


@each_algorithm
def test_callback_updates_lambda_per_rollout_from_undiscounted_cost(algorithm, tmp_path):
    env = VecNormalize(VecMonitor(make_vec_env(ConstantEnv, 2, length=100)))
    callback = LagrangianCallback(constraint_threshold=25, lr_lambda=0.02)
    make_model(algorithm, env, tensorboard_log=tmp_path).learn(5 * 80, callback=callback)
    logged = read_scalars(tmp_path / "PPO_1")
    # No episode ends in the first two rollouts, so the length is assumed to be 80, and then 160.
    assert logged["constraint/lambda"] == pytest.approx([1.1, 3.8, 5.3, 6.8, 8.3])
    assert logged["constraint/ep_cost_mean"].tolist() == [100] * 3
    assert logged["constraint/threshold"].tolist() == [25] * 5
    assert logged["constraint/violation_rate"].tolist() == [1] * 5
    assert logged["rollout/ep_rew_mean"].tolist() == [100] * 3
    assert logged["constraint/total_cost"].tolist() == [80, 160, 240, 320, 400]
    assert callback.lam == pytest.approx(8.3)


def test_gain_scale_is_inverse_to_run_length_within_bounds():
    assert [compute_gain_scale(count) for count in (1000, 380, 95, 1)] == [0.4, 0.5, 2, 4]


@each_algorithm
def test_callback_several_budgets_log_separate_tags(algorithm, tmp_path):
    env = make_vec_env(ConstantEnv, 1, info={"costs": {"lava": 0.0, "név": 2.0}})
    callback = LagrangianCallback({"név": 5, "lava": 1}, lr_lambda=0.1, lagrange_lambda={"lava": 0.5})
    with pytest.warns(TrainingWarning, match="'lava' has never fired"):
        make_model(algorithm, env, tensorboard_log=tmp_path).learn(40, callback=callback)
    logged = {tag: values[0] for tag, values in read_scalars(tmp_path / "PPO_1").items()}
    assert logged["constraint/lambda"] == logged["constraint/név/lambda"] == pytest.approx(1.5)
    assert logged["constraint/lava/lambda"] == pytest.approx(0.4)
    assert (logged["constraint/lava/violation_rate"], logged["constraint/lava/ep_cost_mean"]) == (0, 0)


@each_algorithm
@pytest.mark.parametrize(
    ("info", "threshold", "cause"),
    [
        ({"speed": 1}, 5, "no cost at all.*'speed'"),
        ({"cost": 0.0, "costs": {}}, 5, "no cost at all"),
        ({"costs": {"lava": 1}}, {"fire": 5}, "only sends: lava"),
        ({"cost": None}, 5, "was None"),
        ({"cost": float("nan")}, 5, "was nan"),
        ({"cost": -1}, 5, "was -1"),
        ({"cost": 1}, None, "no budget"),
    ],
)
def test_callback_missing_or_invalid_cost_raises(algorithm, info, threshold, cause):
    with pytest.raises(UsageError, match=cause):
        make_model(algorithm, make_vec_env(ConstantEnv, 1, info=info)).learn(
            40, callback=LagrangianCallback(threshold)
        )


def test_callback_default_and_explicit_give_same_lambda():
    own = make_model(
        LagrangianPPO, make_vec_env(ConstantEnv, 1), constraint_threshold=5, lagrange_lambda=2, lr_lambda=0.1
    )
    assert own.lagrange_lambda == 2
    assert own.learn(80).lagrange_lambda == pytest.approx(3)
    passed = LagrangianCallback(lr_lambda=0.1)
    other = make_model(LagrangianPPO, make_vec_env(ConstantEnv, 1), constraint_threshold=5, lagrange_lambda=2)
    assert other.learn(80, callback=[passed]).lagrange_lambda == passed.lam == pytest.approx(3)


def test_callback_conflicting_configuration_raises():
    model = make_model(LagrangianPPO, make_vec_env(ConstantEnv, 1), constraint_threshold=5)
    with pytest.raises(UsageError, match="one place"):
        model.learn(40, callback=LagrangianCallback(6))
    with pytest.raises(UsageError, match="single"):
        model.learn(40, callback=[LagrangianCallback(5), LagrangianCallback(5)])
    with pytest.raises(UsageError, match="on-policy"):
        SAC("MlpPolicy", make_vec_env(ConstantEnv, 1), buffer_size=10).learn(
            5, callback=LagrangianCallback(5)
        )


def test_callback_few_rollouts_warns():
    with pytest.warns(UserWarning, match="Lower n_steps"):
        make_model(PPO, make_vec_env(ConstantEnv, 1)).learn(40, callback=LagrangianCallback(5))


def test_callback_interrupted_rollout_or_new_budget_preserves_lambda():
    model = make_model(
        LagrangianPPO, make_vec_env(ConstantEnv, 1, length=7), constraint_threshold=5, lr_lambda=0.1
    )
    model.learn(80, callback=lambda *_: model.num_timesteps < 45)
    assert model.learn(40, reset_num_timesteps=False).lagrange_lambda == pytest.approx(0.4)
    model.constraint_threshold = 6
    assert model.learn(40, reset_num_timesteps=False).lagrange_lambda == pytest.approx(0.5)


@each_algorithm
def test_callback_tags_survive_user_callback_with_same_tag(algorithm, tmp_path):
    class OverwritingCallback(ConvertCallback):
        def _on_rollout_end(self):
            self.logger.record("constraint/lambda", 0)

    model = make_model(algorithm, make_vec_env(ConstantEnv, 1), tensorboard_log=tmp_path)
    model.learn(80, callback=[LagrangianCallback(5, lr_lambda=0.1), OverwritingCallback(None)])
    assert read_scalars(tmp_path / "PPO_1")["constraint/lambda"] == pytest.approx([0.5, 1])
