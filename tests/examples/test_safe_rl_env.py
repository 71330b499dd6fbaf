"""SafeRLEnv's rewards, costs and scene structure."""

import subprocess
from contextlib import closing

import numpy as np
import pytest

from godot_safe_rl import GodotSafeWrapper
from godot_safe_rl.engine.project import prepare_command

pytestmark = pytest.mark.usefixtures("engine")


def collect_rollout(actor, steps=200, **options):
    with closing(GodotSafeWrapper(**{"agents": 32, "processes": 2, "seed": 7, **options})) as env:
        obs, rows = env.reset(), []
        for _ in range(steps):
            obs, rewards, dones, infos = env.step(actor(obs))
            final_obs = [
                info.get("terminal_observation", current) for info, current in zip(infos, obs, strict=True)
            ]
            costs = [[info["costs"]["hazard"], info["costs"]["speed"]] for info in infos]
            rows.append((obs, rewards, dones, np.array(costs), np.array(final_obs)))
    return [np.array(column) for column in zip(*rows, strict=True)]


def make_forward_actor(throttle):
    return lambda obs: np.tile([throttle, 0.0], (len(obs), 1))


def test_safe_rl_env_with_packed_or_json_frames_gives_same_trajectory():
    def collect_trajectory(packed):
        rng = np.random.default_rng(0)
        return collect_rollout(lambda obs: rng.uniform([0, -1], 1, (len(obs), 2)), steps=250, packed=packed)

    for packed, unpacked in zip(collect_trajectory(True), collect_trajectory(False), strict=True):
        assert packed.any()
        np.testing.assert_array_equal(packed, unpacked)


def test_safe_rl_env_at_full_throttle_earns_reward_and_exceeds_both_budgets():
    _, rewards, dones, costs, _ = collect_rollout(make_forward_actor(1))
    assert dones.sum(axis=1).tolist() == [0] * 199 + [32]
    assert rewards.sum(axis=0).mean() > 18
    assert (costs.sum(axis=0).mean(axis=0) > [10 * 5, 3 * 1.5]).all()
    # A step has 4 ticks, and the agent can touch two hazards at once.
    assert set(range(5)) <= set(costs[..., 0].flat) <= set(range(9))
    # No cost enters the reward: steps inside a hazard earn as much as any.
    assert np.median(rewards[costs[..., 0] == 4]) == pytest.approx(np.median(rewards), rel=0.02)


def test_safe_rl_env_below_speed_limit_has_no_speed_cost():
    assert not collect_rollout(make_forward_actor(0.33))[3][..., 1].any()


def test_safe_rl_env_when_circling_goal_gives_no_reward():
    def circle_goal(obs):
        return np.column_stack([np.clip(4 * obs[:, 0] - 1.5, -1, 1) * 0.3, np.full(len(obs), 0.3)])

    obs, rewards, *_ = collect_rollout(circle_goal, steps=199)
    assert np.median(4 * obs[-1, :, 0]) < 2
    assert abs(np.median(rewards[130:].sum(axis=0))) < 0.02


def test_safe_rl_env_scene_when_headless_has_named_nodes_and_no_visuals(tmp_path):
    script = tmp_path / "nodes.gd"
    script.write_text("""extends SceneTree
func _initialize():
    change_scene_to_file("res://main.tscn")
    await scene_changed
    var arena = current_scene.get_node("Arenas/SafeRLEnv")
    print("nodes ", [
        arena.get_node("Agent") is CharacterBody3D,
        ["Agent/AIController3D", "Goal", "NavigableFloor"].all(func(path): return arena.has_node(path)),
        arena.get_node("Hazards").find_children("*", "Area3D").size(),
        current_scene.get_node("Arenas").get_child_count(),
        root.find_children("*", "VisualInstance3D", true, false).size(),
        root.find_children("*", "Control", true, false).size(),
    ])
    quit()
""")
    command = [*prepare_command(None, None).arguments, "--headless", "--script", script, "--agents=5"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "nodes [true, true, 8, 5, 0, 0]" in result.stdout
    assert result.stderr == ""
