"""Store a model that was trained from Python as a run, which the commands can audit and export."""

import os
from pathlib import Path

from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecCheckNan, VecEnvWrapper, VecMonitor, VecNormalize

from godot_safe_rl.algorithms.common.sb3_learner import get_hyperparameters
from godot_safe_rl.algorithms.conversion import convert_to_policy
from godot_safe_rl.algorithms.off_policy.lagrangian_td3 import LagrangianTD3
from godot_safe_rl.algorithms.on_policy.lagrangian_ppo import LagrangianPPO
from godot_safe_rl.algorithms.on_policy.trust_region import CPO, LagrangianTRPO
from godot_safe_rl.audit.game_key import UNKNOWN_CONTENT
from godot_safe_rl.constraints.budget import Threshold, parse_threshold, to_threshold
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.envs.wrapper import GodotSafeWrapper
from godot_safe_rl.errors import UsageError
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord, get_versions
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.storage.trusted_games import trust_game
from godot_safe_rl.training.confirmation import observe_training
from godot_safe_rl.training.game_source import GameSource

_MODEL_CLASSES = {
    Algorithm.PPO_LAGRANGIAN: LagrangianPPO,
    Algorithm.TD3_LAGRANGIAN: LagrangianTD3,
    Algorithm.CPO: CPO,
    Algorithm.TRPO_LAGRANGIAN: LagrangianTRPO,
}


def save_run(
    model: OnPolicyAlgorithm | LagrangianTD3,
    out: str | os.PathLike[str],
    constraint_threshold: Threshold | None = None,
) -> None:
    """Write the model's policy as a new run directory, for `evaluate`, `watch` and `export`.

    :param model: A `LagrangianTD3` or an on-policy model, whose env is a `GodotSafeWrapper`.
    :param constraint_threshold: The budgets to audit. By default the model's, or else the game's.
    """
    env = model.get_env()
    while isinstance(env, VecEnvWrapper):
        if type(env) not in (VecCheckNan, VecMonitor, VecNormalize):
            raise UsageError(f"A game cannot run this policy: it was trained through {type(env).__name__}.")
        env = env.venv
    if not (isinstance(model, OnPolicyAlgorithm | LagrangianTD3) and isinstance(env, GodotSafeWrapper)):
        raise UsageError(
            "save_run takes a LagrangianTD3 or an on-policy model, whose env is a GodotSafeWrapper."
        )
    thresholds = (constraint_threshold, getattr(model, "constraint_threshold", None), env.budgets)
    budgets = to_threshold(parse_threshold(next(limits for limits in thresholds if limits is not None)))
    policy = convert_to_policy(model, env.games.interface, budgets)
    algo = next(
        (algo for algo, model_class in _MODEL_CLASSES.items() if isinstance(model, model_class)),
        Algorithm.PPO,
    )
    record = RunRecord(
        game=env.games.spec.path,
        settings=Settings(
            algo, model.num_timesteps, model.seed or 0, policy_name=env.policy_name, game_arg=env.game_args
        ),
        budgets=budgets,
        game_budgets=env.budgets,
        agents=env.num_envs,
        hyperparameters=get_hyperparameters(model),
        versions=get_versions(env.games.spec.engine),
    )
    with RunDirectory.create(Path(out), record) as run_directory:
        run_directory.save_policy(policy)
        _save_training_maxima(model, run_directory, record)
    if record.game and env.games.is_launched:
        trust_game(record.game)


def _save_training_maxima(
    model: OnPolicyAlgorithm | LagrangianTD3, run_directory: RunDirectory, record: RunRecord
) -> None:
    constraints: ConstraintTracker | None = getattr(model, "constraints", None)
    if constraints:
        source = GameSource(record.game, None, None)
        content = source.compute_content_digest() if record.game else UNKNOWN_CONTENT
        run_directory.save_observations({content: observe_training(constraints)})
