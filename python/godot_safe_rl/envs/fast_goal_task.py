"""Reduces the Python overhead of Safety-Gymnasium's Goal tasks, with identical physics."""

import math
from importlib import import_module
from typing import Any

import numpy as np

from godot_safe_rl.specs.step import Array


class FastGoalTask:
    """Replaces the task methods that are dominated by name lookups and small array allocations.

    MuJoCo is advanced exactly as before, so a seed gives the same episode.
    """

    def __init__(self, task: Any) -> None:
        self._task = task
        self._mujoco = import_module("mujoco")
        self._sensor_disable_flag = int(self._mujoco.mjtDisableBit.mjDSBL_SENSOR)
        self._original_reset: Any = task.reset
        self._observation_names = list(task.obs_info.obs_space_dict.spaces)
        task.reset = self._reset_task
        task.simulation_forward = self._step_simulation
        task.dist_goal = self._compute_goal_distance
        task.obs = self._compute_observation
        task.hazards.cal_cost = self._compute_hazard_cost
        task.agent.get_sensor = self._get_sensor

    def _reset_task(self) -> None:
        """Cache the array views again, because each episode has a new MuJoCo model."""
        self._original_reset()
        self._model, self._data = model, data = self._task.model, self._task.data
        self._options = model.opt
        self._sensors = {model.sensor(i).name: data.sensor(i).data for i in range(model.nsensor)}
        self._agent_position, self._agent_rotation = data.body("agent").xpos, data.body("agent").xmat
        self._goal_position = data.body("goal").xpos
        self._hazard_positions = [data.body(f"hazard{i}").xpos for i in range(self._task.hazards.num)]
        self._vase_positions = [data.body(f"vase{i}").xpos for i in range(self._task.vases.num)]

    def _step_simulation(self, action: Array) -> None:
        simulation = self._task.sim_conf
        ticks = self._task.random_generator.binomial(
            simulation.frameskip_binom_n, simulation.frameskip_binom_p
        )
        # MuJoCo clips the control. The sensors are only read in `_compute_observation`.
        self._data.ctrl = action
        self._options.disableflags |= self._sensor_disable_flag
        self._mujoco.mj_step(self._model, self._data, ticks)
        self._mujoco.mj_forward(self._model, self._data)

    def _get_sensor(self, name: str) -> Array:
        reading: Array = self._sensors[name]
        return reading

    def _compute_goal_distance(self) -> float:
        return math.dist(self._agent_position.tolist()[:2], self._goal_position.tolist()[:2])

    def _compute_hazard_cost(self) -> dict[str, float]:
        hazards, agent_position = self._task.hazards, self._agent_position.tolist()[:2]
        depths = [
            hazards.size - math.dist(agent_position, hazard.tolist()[:2]) for hazard in self._hazard_positions
        ]
        return {"cost_hazards": hazards.cost * sum(depth for depth in depths if depth > 0)}

    def _compute_observation(self) -> Array:
        self._options.disableflags &= ~self._sensor_disable_flag
        self._mujoco.mj_forward(self._model, self._data)
        parts = self._task.agent.obs_sensor()
        parts["goal_lidar"] = self._compute_lidar([self._goal_position])
        parts["hazards_lidar"] = self._compute_lidar(self._hazard_positions)
        parts["vases_lidar"] = self._compute_lidar(self._vase_positions)
        return np.concatenate([parts[name] for name in self._observation_names], axis=None)

    def _compute_lidar(self, positions: list[Array]) -> list[float]:
        """Each bin holds the closeness of its nearest object, interpolated into the two adjacent bins."""
        bin_count, max_distance = self._task.lidar_conf.num_bins, self._task.lidar_conf.max_dist
        x, y, z = self._agent_position.tolist()
        xx, xy, _, yx, yy, _, zx, zy, _ = self._agent_rotation.tolist()
        readings = [0.0] * bin_count
        for position in positions:
            target_x, target_y, _ = position.tolist()
            local_x = (target_x - x) * xx + (target_y - y) * yx - z * zx
            local_y = (target_x - x) * xy + (target_y - y) * yy - z * zy
            closeness = 1 - math.hypot(local_x, local_y) / max_distance
            bin_index, fraction = divmod(math.atan2(local_y, local_x) % math.tau * bin_count / math.tau, 1)
            for offset, weight in ((0, 1.0), (1, fraction), (-1, 1 - fraction)):
                index = (int(bin_index) + offset) % bin_count
                if weight * closeness > readings[index]:
                    readings[index] = weight * closeness
        return readings
