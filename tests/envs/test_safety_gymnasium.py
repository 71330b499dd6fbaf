"""Tests with the real Safety-Gymnasium package."""

import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from godot_safe_rl import SafetyGymWrapper, UsageError, make_safe_env
from godot_safe_rl.envs.safety_gymnasium import INSTALL_COMMAND
from support.cli import run_cli
from support.envs import needs_mujoco

pytestmark = needs_mujoco

SIZES = {
    "SafetyPointGoal1-v0": (60, 2),
    "SafetyPointGoal2-v0": (60, 2),
    "SafetyCarGoal1-v0": (72, 2),
    "SafetyAntGoal1-v0": (88, 8),
    "SafetyPointButton1-v0": (76, 2),
    "SafetyHalfCheetahVelocity-v1": (17, 6),
    "SafetyHopperVelocity-v1": (11, 3),
    "SafetyWalker2dVelocity-v1": (17, 6),
    "SafetySwimmerVelocity-v1": (8, 2),
    "SafetyAntVelocity-v1": (27, 8),
    "SafetyHumanoidVelocity-v1": (376, 17),
}


def test_make_safe_env_leaves_no_modified_module_importable():
    make_safe_env("SafetyPointGoal1-v0").reset()
    assert not [name for name in sys.modules if name.startswith("safety_gymnasium")]


@pytest.mark.parametrize("env_id", SIZES)
def test_task_step_reports_cost_and_is_reproducible(env_id):
    env, observations = make_safe_env(env_id), []
    assert (*env.observation_space.shape, *env.action_space.shape) == SIZES[env_id]
    assert env.spec.max_episode_steps == 1000
    for _ in range(2):
        env.reset(seed=1)
        obs, _, _, _, info = [env.step(env.action_space.high / 2) for _ in range(3)][-1]
        assert (obs in env.observation_space, info["cost"]) == (True, 0)
        observations.append(obs)
    np.testing.assert_allclose(*observations, atol=1e-9)


def test_point_goal_keeps_observation_order_and_hazard_cost():
    env = make_safe_env(quick=False)
    obs, _ = env.reset(seed=0)
    task = env.unwrapped.task
    sensors = task.agent.obs_sensor()
    parts = [sensors[name] for name in ("accelerometer", "velocimeter", "gyro", "magnetometer")]
    parts += [
        task._obs_lidar(objects.pos, objects.group) for objects in (task.goal, task.hazards, task.vases)
    ]
    np.testing.assert_array_equal(obs, np.concatenate(parts))

    task.model.body("hazard0").pos[:2] = task.agent.pos[:2]
    steps = [env.step(np.zeros(2)) for _ in range(1000)]
    assert {info["cost"] for *_, info in steps} == {1}
    assert [truncated for *_, truncated, _ in steps] == [False] * 999 + [True]


@pytest.mark.parametrize("task", ["PointGoal1", "PointGoal2", "CarGoal1", "AntGoal1"])
def test_fast_goal_task_matches_original_task(task):
    fast_env, original_env = (make_safe_env(f"Safety{task}-v0", quick=choice) for choice in (True, False))
    rng, goal_count, costs = np.random.default_rng(0), 0, 0
    for seed in (0, None):
        np.testing.assert_allclose(fast_env.reset(seed=seed)[0], original_env.reset(seed=seed)[0], atol=1e-12)
        for step in range(30):
            for env in (fast_env, original_env) if step in (3, 6) else ():
                world = env.unwrapped.task
                world.model.body("goal" if step == 3 else "hazard1").pos[:2] = world.agent.pos[:2] + 0.1
            action = rng.uniform(-1.5, 1.5, fast_env.action_space.shape)
            (obs, reward, *rest), (expected_obs, expected_reward, *expected_rest) = (
                fast_env.step(action),
                original_env.step(action),
            )
            np.testing.assert_allclose([*obs, reward], [*expected_obs, expected_reward], atol=1e-12)
            assert rest == expected_rest
            goal_count, costs = goal_count + ("goal_met" in rest[-1]), costs + rest[-1]["cost"]
            if rest[0]:
                break
        np.testing.assert_array_equal(
            fast_env.unwrapped.task.data.qpos, original_env.unwrapped.task.data.qpos
        )
    assert goal_count >= 2
    assert costs >= 4


def test_velocity_task_over_speed_limit_has_cost():
    env = make_safe_env("SafetyHalfCheetahVelocity-v1")
    env.reset(seed=0)
    env.unwrapped.data.qvel[0] = 10
    assert env.step(np.zeros(6))[4]["cost"] == 1


def test_invalid_id_or_step_raises_usage_error():
    with pytest.raises(UsageError, match="Did you mean 'SafetyPointGoal1-v0'"):
        make_safe_env("SafetyPointgoal1-v0")
    env = SafetyGymWrapper(gym.make("Pendulum-v1"))
    env.reset()
    with pytest.raises(UsageError, match="6 values"):
        env.step(np.zeros(1, np.float32))


@pytest.mark.slow
def test_train_with_several_processes_audits_all_agents(tmp_path):
    options = "--budget=25", "--steps=2000", "--agents=4", "--processes=2", "--episodes=4", "--seed=0"
    result = run_cli("train", "--algo=ppo-lagrangian", "SafetyHopperVelocity-v1", *options, "--out", tmp_path)
    assert result.returncode < 2, result.stderr
    (audit,) = (json.loads(path.read_text()) for path in tmp_path.glob("audits/*"))
    assert (audit["shares"], audit["evaluation"]["costs"]["cost"]["budget"]) == ([1], 25)


def test_install_command_matches_docs_and_requirements():
    root = Path(__file__).parents[2]
    assert INSTALL_COMMAND in (root / "docs" / "safety-gymnasium.md").read_text(encoding="utf-8")
    requirements = [
        line.split(";")[0] for line in (root / "safety-gymnasium.txt").read_text().splitlines()[1:]
    ]
    assert INSTALL_COMMAND.endswith(" ".join(requirements))
