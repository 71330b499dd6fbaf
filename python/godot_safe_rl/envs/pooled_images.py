"""The environment that `train` learns on, whose images are pooled to vectors."""

from dataclasses import replace
from typing import Any

from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs

from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.envs.wrapper import GodotSafeWrapper
from godot_safe_rl.specs.images import ObservationPooling
from godot_safe_rl.specs.step import Step


class PooledImageWrapper(GodotSafeWrapper):
    def __init__(self, games: GameGroup, image_resolution: int) -> None:
        super().__init__(games)
        self.image_resolution = image_resolution
        self._pooling = ObservationPooling(games.interface, image_resolution)
        self.observation_space = self._pooling.pooled_interface.build_observation_space()

    def reset(self) -> VecEnvObs:
        obs: Any = super().reset()
        return self._pooling.pool_observations(obs)

    def _record_step(self, step: Step) -> tuple[Step, Any]:
        obs, final_obs = map(self._pooling.pool_observations, (step.obs, step.final_obs))
        return super()._record_step(replace(step, obs=obs, final_obs=final_obs))


def create_training_env(games: GameGroup, image_resolution: int) -> GodotSafeWrapper:
    has_images = any(observation.is_image for observation in games.interface.observations)
    return PooledImageWrapper(games, image_resolution) if has_images else GodotSafeWrapper(games)
