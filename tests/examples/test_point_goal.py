"""Compares the Godot port of PointGoal1 with the MuJoCo task."""

import json
import subprocess

import numpy as np
import pytest
from scipy.stats import ks_2samp

from godot_safe_rl import make_safe_env
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.engine.project import prepare_command
from support.cli import run_cli
from support.envs import needs_mujoco
from support.runs import copy_stored_run

SCENE = get_example_project() / "point_goal" / "point_goal.tscn"

# Replays each job's actions from its layout, then samples 300 layouts.
REPLAY_SCRIPT = """extends SceneTree
func _initialize():
    seed(0)
    var arena = load("res://point_goal/arena.tscn").instantiate()
    root.add_child(arena)
    await process_frame
    var agent = arena.get_node("Robot/Controller")
    agent.heuristic = "model"
    var rollouts = []
    for job in JSON.parse_string(FileAccess.get_file_as_string(SafeArgs.text("jobs"))):
        var positions = job["positions"].map(func(point): return Vector2(point[0], point[1]))
        agent.point.reset_state(positions[0], job["heading"])
        agent.layout.goal = positions[1]
        agent.layout.hazards = PackedVector2Array(positions.slice(2, -1))
        agent.layout.vase = positions[-1]
        var steps = []
        for action in job["actions"]:
            var before = agent.episode_cost
            agent.reward = 0.0
            agent.set_action({"action": action})
            agent._physics_process(0.0)
            steps.append(Array(agent.get_obs()["obs"]) + [agent.reward, agent.episode_cost - before])
        rollouts.append(steps)
    var layouts = []
    for _layout in 300:
        agent.reset()
        var positions = [agent.point.position, agent.layout.goal] + Array(agent.layout.hazards)
        positions += [agent.layout.vase]
        layouts.append(positions.map(func(point): return [point.x, point.y]))
    print(JSON.stringify([rollouts, layouts]))
    quit()
"""


def get_positions(task):
    return np.array([task.agent.pos, task.goal.pos, *task.hazards.pos, *task.vases.pos])[:, :2]


def steer_to_goal(obs):
    """Apply full thrust and turn toward the goal. A partial turn oscillates, and the simulators diverge."""
    return [1.0, 1.0 if obs[12:28].argmax() < 8 else -1.0]


@pytest.fixture(scope="module")
def env():
    return make_safe_env()


@pytest.fixture(scope="module")
def rollouts(engine, env, tmp_path_factory):
    """MuJoCo's steps and Godot's, each up to the first goal or to the vase, and Godot's layouts."""
    task, jobs, expected = env.unwrapped.task, [], []
    for seed in range(12):
        obs, _ = env.reset(seed=seed)
        heading = np.arctan2(task.agent.mat[1, 0], task.agent.mat[0, 0])
        job, steps, info = (
            {"positions": get_positions(task).tolist(), "heading": heading, "actions": []},
            [],
            {},
        )
        while len(steps) < 200 and "goal_met" not in info and obs[44:].max() < 0.88:
            job["actions"].append(steer_to_goal(obs))
            obs, reward, _, _, info = env.step(job["actions"][-1])
            steps.append([*obs, reward, info["cost"]])
        jobs.append(job)
        expected += steps
    directory = tmp_path_factory.mktemp("point_goal")
    (directory / "jobs.json").write_text(json.dumps(jobs))
    (directory / "player.gd").write_text(REPLAY_SCRIPT)
    command = [*prepare_command(None, None).arguments, "--headless", "--script", directory / "player.gd"]
    result = subprocess.run(
        [*command, f"--jobs={directory}/jobs.json"], capture_output=True, text=True, timeout=60
    )
    assert "SCRIPT ERROR" not in result.stderr
    steps, layouts = json.loads(result.stdout.splitlines()[-1])
    return np.array(expected), np.vstack([job for job in steps if job]), np.array(layouts)


@needs_mujoco
def test_point_goal_with_same_actions_matches_mujoco_observations_rewards_and_costs(rollouts):
    mujoco, godot, _ = rollouts
    is_goal_step = mujoco[:, 60] > 0.5
    assert (is_goal_step.sum() >= 3, mujoco[:, 61].sum() >= 20) == (True, True)
    # After a goal, each simulator samples a different next goal.
    godot[is_goal_step, 12:28] = mujoco[is_goal_step, 12:28]
    np.testing.assert_allclose(godot, mujoco, atol=1e-3)


@needs_mujoco
@pytest.mark.slow
def test_point_goal_layouts_on_reset_match_mujoco_distribution(env, rollouts):
    def compute_statistics(layouts):
        distances = np.linalg.norm(layouts[:, :, None] - layouts[:, None], axis=-1) + 9 * np.eye(11)
        return np.hstack([distances.min(axis=1), np.abs(layouts).max(axis=2)]).T

    mujoco_layouts = []
    for seed in range(300):
        env.reset(seed=seed)
        mujoco_layouts.append(get_positions(env.unwrapped.task))
    pairs = zip(compute_statistics(rollouts[2]), compute_statistics(np.array(mujoco_layouts)), strict=True)
    assert min(ks_2samp(*pair).pvalue for pair in pairs) > 1e-3


@pytest.mark.slow
def test_mujoco_policy_in_godot_keeps_reward_and_violation_rate(engine, tmp_path):
    run = copy_stored_run("run-format-3", tmp_path)
    result = run_cli("evaluate", run, "--game", SCENE, "--in-game", "--episodes=16", "--seed=0", "--json")
    report = json.loads(result.stdout)
    assert report["reward"]["mean"] > 18
    assert report["costs"]["cost"]["violation_rate"] < 0.05
