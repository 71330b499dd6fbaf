"""Safe reinforcement learning for Godot 4: the most reward within a stated cost budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from godot_safe_rl.errors import GameError, SafeRLError, TrainingWarning, UsageError

if TYPE_CHECKING:
    from godot_safe_rl.algorithms.common.features import NormalisedFeatures, SharpenedFeatures
    from godot_safe_rl.algorithms.off_policy.lagrangian_td3 import LagrangianTD3
    from godot_safe_rl.algorithms.on_policy.callback import LagrangianCallback
    from godot_safe_rl.algorithms.on_policy.lagrangian_ppo import LagrangianPPO
    from godot_safe_rl.algorithms.on_policy.masked_policy import MaskedPolicy
    from godot_safe_rl.algorithms.on_policy.trust_region import CPO, LagrangianTRPO
    from godot_safe_rl.envs.gridworld.env import GridworldEnv
    from godot_safe_rl.envs.safety_gymnasium import SafetyGymWrapper, make_safe_env
    from godot_safe_rl.envs.sailing import SailingEnv
    from godot_safe_rl.envs.single_agent import GodotSafeEnv
    from godot_safe_rl.envs.wrapper import GodotSafeWrapper
    from godot_safe_rl.training.import_model import save_run
    from godot_safe_rl.training.teams.multi_policy_game import MultiPolicyGame

__all__ = [
    "CPO",
    "GameError",
    "GodotSafeEnv",
    "GodotSafeWrapper",
    "GridworldEnv",
    "LagrangianCallback",
    "LagrangianPPO",
    "LagrangianTD3",
    "LagrangianTRPO",
    "MaskedPolicy",
    "MultiPolicyGame",
    "NormalisedFeatures",
    "SafeRLError",
    "SafetyGymWrapper",
    "SailingEnv",
    "SharpenedFeatures",
    "TrainingWarning",
    "UsageError",
    "make_safe_env",
    "save_run",
]

# Imported on first use: most need PyTorch, which takes seconds to load.
_MODULES = {
    "CPO": "algorithms.on_policy.trust_region",
    "GodotSafeEnv": "envs.single_agent",
    "GodotSafeWrapper": "envs.wrapper",
    "GridworldEnv": "envs.gridworld.env",
    "LagrangianCallback": "algorithms.on_policy.callback",
    "LagrangianPPO": "algorithms.on_policy.lagrangian_ppo",
    "LagrangianTD3": "algorithms.off_policy.lagrangian_td3",
    "LagrangianTRPO": "algorithms.on_policy.trust_region",
    "MaskedPolicy": "algorithms.on_policy.masked_policy",
    "MultiPolicyGame": "training.teams.multi_policy_game",
    "NormalisedFeatures": "algorithms.common.features",
    "SafetyGymWrapper": "envs.safety_gymnasium",
    "SailingEnv": "envs.sailing",
    "SharpenedFeatures": "algorithms.common.features",
    "make_safe_env": "envs.safety_gymnasium",
    "save_run": "training.import_model",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
