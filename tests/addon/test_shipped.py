"""A game that plays its policy with no trainer, as a project and as a released program."""

import json
import platform
import shutil
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from godot_safe_rl import GodotSafeWrapper
from godot_safe_rl.algorithms.conversion import convert_to_policy
from godot_safe_rl.audit.obstacles import find_obstacles
from godot_safe_rl.defaults import PORT
from godot_safe_rl.engine.addon import configure_editor, install_addon
from godot_safe_rl.engine.bundled import ADDON_SOURCE
from godot_safe_rl.engine.project import prepare_command
from support.policies import compute_python_actions, make_interface, make_random_model

PRESET = """[preset.0]
name="Linux"
platform="Linux"
export_filter="all_resources"
include_filter=""
exclude_filter=""
[preset.0.options]
custom_template/release="{template}"
binary_format/embed_pck=true
binary_format/architecture="{architecture}"
"""

# Runs the example, and prints each of its first 200 episodes.
EPISODE_PRINTER = """extends SceneTree
var remaining = 200
func _initialize():
    change_scene_to_file("res://main.tscn")
    await scene_changed
    current_scene.get_node("SafeSync").episode_ended.connect(print_episode)
func print_episode(controller):
    print(JSON.stringify(controller.get_episode_costs().merged({"reward": controller.get_episode_reward()})))
    remaining -= 1
    if remaining == 0:
        quit()
"""


@pytest.fixture(scope="module")
def policy():
    interface = make_interface("mixed", [("név", 2)])
    return convert_to_policy(make_random_model(interface), interface, {}).model_copy(
        update={"action_mode": "mean"}
    )


@pytest.fixture(scope="module")
def game(engine, policy, tmp_path_factory):
    directory = shutil.copytree(
        Path(__file__).parents[1] / "shipped_game", tmp_path_factory.mktemp("ship") / "game"
    )
    install_addon(ADDON_SOURCE, directory)
    text = "\ufeff" + policy.model_dump_json(indent=1).replace("\n", "\r\n")
    (directory / "policy.json").write_bytes(text.encode())
    return directory


def run_game(*command, **options):
    result = subprocess.run(
        [*command, "--headless", "--fixed-fps", "60"],
        capture_output=True,
        encoding="utf-8",
        timeout=60,
        **options,
    )
    assert "SCRIPT ERROR" not in result.stderr
    return [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")], result.stderr


@pytest.mark.parametrize("options", [[], ["--alone=1"]])
@pytest.mark.slow
def test_shipped_policy_when_agents_are_replaced_acts_as_python(game, policy, options):
    steps, _ = run_game(*prepare_command(game, None).arguments, "--relay=1", *options)
    for agent_name in ("First", "Second"):
        ticks = [step["obs"][0] for step in steps if step["who"] == agent_name]
        assert (ticks[0] < 4, set(np.diff(ticks)), len(ticks) > 10) == (True, {4}, True)
    expected = compute_python_actions(policy, np.array([step["obs"] for step in steps]))
    np.testing.assert_allclose([[*s["action"]["z"], s["action"]["a"]] for s in steps], expected, atol=1e-4)


@pytest.mark.parametrize("options", [[], ["--alone=1"]])
@pytest.mark.slow
def test_shipped_policy_with_decision_requests_acts_before_next_tick(game, options):
    steps, _ = run_game(*prepare_command(game, None).arguments, "--request_every=13", *options)
    assert [step["obs"][0] for step in steps] == list(range(13, 120, 13))


@pytest.mark.slow
def test_shipped_policy_audited_at_other_tick_rate_is_rejected(game, policy, tmp_path):
    copy = shutil.copytree(game, tmp_path / "game")
    (copy / "policy.json").write_text(
        json.dumps(policy.model_dump(mode="json") | {"audit": {"tick_rate": 20}})
    )
    steps, errors = run_game(*prepare_command(copy, None).arguments)
    assert (steps, "audited at 20 physics ticks per second, but the game runs at 60" in errors) == ([], True)


@pytest.mark.slow
def test_shipped_policy_with_other_observation_size_is_rejected_and_game_still_trains(game):
    steps, errors = run_game(*prepare_command(game, None).arguments, "--wider=1")
    assert not steps
    assert all(text in errors for text in ("res://policy.json", "(név 2)", "(név 3)", "/root/Main/First"))
    env = GodotSafeWrapper(game, processes=1, game_args=["--wider=1"])
    assert env.reset().shape == (1, 3)
    env.close()


@pytest.mark.slow
def test_shipped_policy_with_one_choice_action_is_rejected_as_button(game, policy, tmp_path):
    game = shutil.copytree(game, tmp_path / "game")
    script = game / "walker.gd"
    script.write_bytes(script.read_bytes().replace(b'"size": 5', b'"size": 1'))
    data = policy.model_dump(mode="json")
    data["interface"]["actions"][1]["size"] = 1
    data["layers"][-1] = {name: values[:3] for name, values in data["layers"][-1].items()}
    (game / "policy.json").write_text(json.dumps(data | {"std": data["std"][:3]}))
    steps, errors = run_game(*prepare_command(game, None).arguments)
    assert not steps
    assert '"a" of size 1 is a button' in errors


@pytest.mark.linux
@pytest.mark.slow
def test_release_export_without_trainer_matches_project_and_opens_no_socket(engine, game, tmp_path):
    template = engine.with_name("godot-template-release")
    architecture = platform.machine().replace("aarch64", "arm64")
    (game / "export_presets.cfg").write_text(PRESET.format(template=template, architecture=architecture))
    program, empty_directory = tmp_path / "game.bin", tmp_path / "empty"
    command = prepare_command(game, None).arguments
    subprocess.run([*command, "--headless", "--export-release", "Linux", program], check=True, timeout=120)
    empty_directory.mkdir()
    with socket.create_server(("127.0.0.1", PORT)) as trainer:
        trainer.setblocking(False)
        release_steps, _ = run_game(program, cwd=empty_directory)
        with pytest.raises(BlockingIOError):
            trainer.accept()
    assert len(release_steps) >= 30
    assert release_steps == run_game(*command)[0]
    with pytest.warns(UserWarning, match="release build"):
        env = GodotSafeWrapper(program, processes=1)
    with closing(env):
        (obstacle,) = find_obstacles(None, env.games, None, 0, is_first_launch=False)
    assert "release build" in obstacle


@pytest.mark.slow
def test_export_of_selected_scenes_plays_as_project(engine, game, tmp_path):
    game = shutil.copytree(game, tmp_path / "game")
    configure_editor(ADDON_SOURCE, game)
    selection = '"scenes"\nexport_files=PackedStringArray("res://main.tscn")'
    preset = PRESET.format(template="", architecture="x86_64").replace('"all_resources"', selection)
    (game / "export_presets.cfg").write_text(
        preset.replace('include_filter=""', 'include_filter="walker.gd"')
    )
    command, pack = prepare_command(game, None).arguments, tmp_path / "game.pck"
    subprocess.run([*command, "--headless", "--export-pack", "Linux", pack], check=True, timeout=120)
    steps, errors = run_game(engine, "--main-pack", pack, cwd=tmp_path)
    assert (len(steps) >= 30, "ERROR" in errors) == (True, False), errors
    assert steps == run_game(*command)[0]


def test_example_without_trainer_plays_within_budgets(engine, tmp_path):
    (tmp_path / "episode_printer.gd").write_text(EPISODE_PRINTER)
    episodes, errors = run_game(
        *prepare_command(None, None).arguments,
        "--script",
        tmp_path / "episode_printer.gd",
        "--agents=50",
        "--env_seed=0",
    )
    means = {key: np.mean([e.get(key, 0) for e in episodes]) for key in ("reward", "hazard", "speed")}
    assert len(episodes) == 200
    assert means["reward"] > 17
    # A cost of 0 would mean that the episodes did not report it.
    assert 0 < means["hazard"] < 5
    assert 0 < means["speed"] < 1.5
    assert all(set(episode) <= {"reward", "hazard", "speed"} for episode in episodes)
    assert len({episode["reward"] for episode in episodes}) > 190
    assert "ERROR" not in errors
