"""A game runs with its own engine settings, and an engine error that changes the simulation stops it."""

import shutil
from contextlib import closing

import pytest

from godot_safe_rl import GameError, GodotSafeWrapper
from godot_safe_rl.engine.fatal_errors import describe_fatal_error
from godot_safe_rl.engine.project import prepare_command
from support.envs import make_zero_actions
from support.processes import find_free_port


@pytest.fixture
def attach_case(project, spawn_process):
    """Starts a case as a user would, so that the trainer cannot read the game's output."""

    def attach_case(case, game=project, **options):
        port = find_free_port()
        arguments = [f"--{name}={value}" for name, value in {"case": case, "port": port, **options}.items()]
        spawn_process(*prepare_command(game, None).arguments, "--headless", *arguments)
        return GodotSafeWrapper(editor=True, port=port)

    return attach_case


@pytest.fixture(params=["launch_case", pytest.param("attach_case", marks=pytest.mark.slow)])
def start_case(request):
    return request.getfixturevalue(request.param)


def play_episode_costs(env, episode_count=3):
    with closing(env):
        env.reset()
        costs = []
        while len(costs) < episode_count:
            _, _, (done,), (info,) = env.step(make_zero_actions(env))
            costs += [info["ep_cost"]] * int(done)
        return costs


@pytest.mark.parametrize(
    ("options", "expected_seconds"),
    [
        ({"tick_rate": 20}, 3),
        ({"tick_rate": 120, "time_scale": 0.5}, 0.25),
        pytest.param({"tick_rate": 20, "time_scale": 2, "in_reset": 1}, 6, marks=pytest.mark.slow),
    ],
)
def test_game_that_sets_tick_rate_and_time_scale_keeps_them(start_case, options, expected_seconds):
    assert play_episode_costs(start_case("clock", **options)) == pytest.approx([expected_seconds] * 3, 1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mute": "once", "fault": "script"}, r"counter.gd:\d+"),
        ({"mute": "always"}, "repeatedly sets Engine.print_error_messages"),
        ({"error": "exception"}, "(?s)NullReferenceException.*C# exception"),
        pytest.param({"error": "signal"}, "(?s)from signal 'renamed'.*skipped", marks=pytest.mark.slow),
    ],
)
def test_step_with_hidden_or_engine_error_names_the_cause(start_case, options, cause):
    with pytest.raises(GameError, match=cause):
        play_episode_costs(start_case("engine_error", limit=30, **options))


def test_step_with_messages_off_and_harmless_error_continues(launch_case):
    assert (
        play_episode_costs(launch_case("engine_error", limit=30, mute="once", error="harmless")) == [30] * 3
    )


@pytest.mark.slow
def test_step_with_disable_stderr_names_the_script_error(start_case, project, tmp_path):
    game = shutil.copytree(project, tmp_path / "game")
    with (game / "project.godot").open("a") as file:
        file.write("\n[application]\nrun/disable_stderr=true\n")
    with pytest.raises(GameError, match=r"counter.gd:\d+"):
        play_episode_costs(start_case("counter", game=game, fault="script", limit=30))


@pytest.mark.slow
def test_step_beyond_jolt_body_limit_names_the_setting(start_case, jolt_project):
    with pytest.raises(GameError, match=r"(?s)set to 10240.*jolt_physics_3d/limits"):
        play_episode_costs(start_case("engine_error", game=jolt_project, error="bodies", limit=30))


@pytest.mark.parametrize(
    ("line", "is_fatal"),
    [
        (
            "WARNING: Jolt Physics contacts were ignored. Consider increasing maximum number of body pairs",
            True,
        ),
        ("WARNING: Falling back to slower allocator. Consider increasing maximum temporary memory", False),
        ("ERROR: No loader found for resource: res://Lava.cs (expected type: Script)", True),
        ("ERROR: No loader found for resource: res://addons/godot_rl_agents/onnx/Inference.cs", False),
        ("the game printed: System.Exception: text", False),
    ],
)
def test_describe_fatal_error_classifies_output_lines(line, is_fatal):
    assert (describe_fatal_error(line) is not None) == is_fatal
