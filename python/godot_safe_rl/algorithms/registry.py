"""The learner for each value of `--algo`."""

from collections.abc import Callable, Mapping, Sequence

import torch
from stable_baselines3.common.vec_env import VecEnv

from godot_safe_rl.algorithms.learner import Learner
from godot_safe_rl.algorithms.off_policy.learner import OffPolicyLearner
from godot_safe_rl.algorithms.on_policy.lagrangian_ppo import LagrangianPPO
from godot_safe_rl.algorithms.on_policy.learner import OnPolicyLearner
from godot_safe_rl.algorithms.on_policy.trust_region import CPO, LagrangianTRPO
from godot_safe_rl.algorithms.presets.learner import PresetLearner
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.errors import UsageError
from godot_safe_rl.storage.settings import Algorithm, Settings

LearnerFactory = Callable[[VecEnv, Settings, Sequence[Budget], str], Learner]

LEARNER_FACTORIES: dict[Algorithm, LearnerFactory] = {
    Algorithm.TD3_LAGRANGIAN: OffPolicyLearner,
    Algorithm.PPO_LAGRANGIAN: OnPolicyLearner.create_factory(LagrangianPPO),
    Algorithm.CPO: OnPolicyLearner.create_factory(CPO),
    Algorithm.TRPO_LAGRANGIAN: OnPolicyLearner.create_factory(LagrangianTRPO),
    Algorithm.PPO_CALLBACK: OnPolicyLearner.from_plain_ppo,
    # The baselines are LagrangianPPO with a constant λ.
    Algorithm.PENALTY: OnPolicyLearner.create_factory(LagrangianPPO),
    Algorithm.PPO: OnPolicyLearner.create_factory(LagrangianPPO),
}


def create_learner(
    env: VecEnv,
    settings: Settings,
    budgets: Sequence[Budget],
    device: str,
    presets: Mapping[str, Sequence[Budget]] | None = None,
) -> Learner:
    """`presets` has the budgets of each preset but the default."""
    _validate_device(device)
    if presets or settings.curve:
        return PresetLearner(env, settings, budgets, device, presets or {})
    return LEARNER_FACTORIES[settings.algo](env, settings, budgets, device)


def _validate_device(device: str) -> None:
    """SB3 would silently fall back to the CPU."""
    try:
        torch.ones(1, dtype=torch.float64, device="cpu" if device == "auto" else device).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise UsageError(f"PyTorch cannot use the device {device!r}: {str(error).splitlines()[0]}") from error
