import shutil
import subprocess
from contextlib import closing

import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3 import PPO

from godot_safe_rl import GodotSafeWrapper, UsageError
from godot_safe_rl.engine.project import prepare_command
from support.envs import make_zero_actions
from support.processes import find_free_port

INITIAL_RANDOM, EPISODE_RANDOM = 4, 5


@pytest.mark.parametrize("packed", [True, False])
def test_step_with_mixed_actions_and_dict_observations_preserves_values(launch_case, packed):
    env = launch_case("echo", agents=2, packed=packed)
    assert env.action_space.shape == (8,)
    assert env.observation_space["camera_2d"] == spaces.Box(0, 255, (1, 2, 3), np.uint8)
    env.reset()
    actions = np.float32([[0.1, -0.2, -5, -4, -3, -1, -2, 1e-7], [1, -1, 0, 0, 0, 0, 2, 0.7]])
    obs = env.step(actions)[0]
    np.testing.assert_array_equal(obs["név"], np.float32([[0.1, -0.2, 3, 1e-7], [1, -1, 4, 0.7]]))
    assert obs["camera_2d"][1].tolist() == [[[0, 1, 2], [3, 4, 255]]]


def test_step_with_invalid_actions_raises_and_game_continues(launch_case):
    env = launch_case("corridor", agents=2)
    assert env.action_space == spaces.Discrete(3)
    env.reset()
    for actions, cause in (([0, 3], "not in Discrete"), ([0], "shape"), ([0, np.nan], "NaN")):
        with pytest.raises(UsageError, match=cause):
            env.step(np.array(actions))
    assert env.step(np.array([0, 2]))[1].tolist() == [0, 2]


def test_several_processes_form_one_batch_with_distinct_seeds(launch_case):
    env = launch_case("counter", agents=5, processes=2, action_repeat=2)
    assert len(set(env.reset()[:, INITIAL_RANDOM])) == 5
    obs = env.step(np.arange(5.0)[:, None] / 8)[0]
    assert obs[:, 2].tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_step_with_cost_declared_late_in_one_process_reports_it(launch_case):
    env = launch_case("counter", agents=2, processes=2, action_repeat=8, fault="late_cost")
    env.reset()
    env.set_attr("tick", 15, indices=1)
    infos = env.step(make_zero_actions(env))[3]
    assert [info["costs"] for info in infos] == [{"lava": 8, "скорость": 0}, {"lava": 8, "скорость": 0.5}]


def test_attribute_and_method_access_reaches_controllers(launch_case):
    env = launch_case("counter", agents=3, processes=2)
    env.set_attr("reset_after", 7, indices=[2])
    assert env.get_attr("reset_after") == [1000, 1000, 7]
    assert env.env_method("add", 1, 2, indices=0) == [3]
    assert env.env_is_wrapped(object) == [False] * 3
    with pytest.raises(AttributeError, match="nothing"):
        env.get_attr("nothing")


def test_model_seed_relaunches_game_before_scene_loads(launch_case):
    env = launch_case("counter", seed=123)
    unseeded = env.reset()
    PPO("MlpPolicy", env, seed=0, n_steps=8, batch_size=8)
    seeded = env.reset()
    np.testing.assert_array_equal(seeded, launch_case("counter", seed=0).reset())
    assert seeded[0, INITIAL_RANDOM] != unseeded[0, INITIAL_RANDOM]
    env.step(make_zero_actions(env))
    env.seed(0)
    np.testing.assert_array_equal(env.reset(), seeded)


def test_attached_game_waits_for_trainer_and_reseeds_on_reset(project, spawn_process):
    port = find_free_port()
    game = spawn_process(
        *prepare_command(project, None).arguments, "--headless", f"--port={port}", "--case=counter"
    )
    with pytest.raises(subprocess.TimeoutExpired):
        game.wait(1)
    with closing(GodotSafeWrapper(editor=True, port=port)) as env:
        random_values = []
        for seed in (1, 2, 1):
            env.seed(seed)
            random_values.append(env.reset()[0, EPISODE_RANDOM])
        assert random_values[0] == random_values[2] != random_values[1]
        # The reward is the tick's length, which fast-forward must not change.
        assert env.step(make_zero_actions(env))[1] == pytest.approx([8])
    assert game.wait(10) == 0


@pytest.mark.slow
def test_launch_with_scene_file_imports_new_class(launch_case, project, tmp_path):
    project_copy = shutil.copytree(project, tmp_path / "copy")
    prepare_command(project_copy, None)
    (project_copy / "new.gd").write_text("class_name Fresh\nconst AGENTS := 3\n")
    main = project_copy / "main.gd"
    main.write_text(main.read_text().replace('SafeArgs.integer("agents", 1)', "Fresh.AGENTS"))
    assert launch_case("counter", game=project_copy / "main.tscn").num_envs == 3


def test_launch_with_invalid_path_raises(tmp_path):
    (tmp_path / "notes.txt").touch()
    for name, cause in (("nowhere", "no game at"), ("", "no project.godot"), ("notes.txt", "not a project")):
        with pytest.raises(UsageError, match=cause):
            GodotSafeWrapper(tmp_path / name)
