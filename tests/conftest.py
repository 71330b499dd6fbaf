import json
import os
import shutil
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from hypothesis import settings

from godot_safe_rl.engine.addon import install_addon
from godot_safe_rl.engine.bundled import ADDON_SOURCE, get_example_project
from godot_safe_rl.engine.discovery import find_engine
from godot_safe_rl.engine.project import prepare_command
from support.processes import wait_until

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


# Tests run in parallel, where thread pools would compete for the cores. PyTorch reads this on import.
os.environ["OMP_NUM_THREADS"] = "1"


def pytest_terminal_summary(terminalreporter):
    if plugin_directory := os.environ.get("GODOT_RL_PLUGIN"):
        terminalreporter.write_line(f"The godot-rl plugin tests use the real plugin in {plugin_directory}.")
    else:
        terminalreporter.write_line("GODOT_RL_PLUGIN is not set: the godot-rl plugin tests use the stand-in.")


@pytest.fixture(scope="session", autouse=True)
def isolate_user_directories(tmp_path_factory):
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        os.environ[name] = str(tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="session")
def engine():
    """The path of Godot. A test that requests it fails if there is none."""
    path = find_engine()
    os.environ["GODOT"] = str(path)
    return path


def _prepare_test_game(tmp_path_factory, name, project_settings=""):
    """Copy and import the test game, once for all xdist workers. Tests that edit it take a copy."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent
    directory = base_directory / name
    with FileLock(base_directory / f"{name}.lock"):
        if not directory.exists():
            shutil.copytree(Path(__file__).parent / "game", directory)
            install_addon(ADDON_SOURCE, directory)
            with (directory / "project.godot").open("a") as file:
                file.write(project_settings)
        prepare_command(directory, None)
    return directory


@pytest.fixture(scope="session")
def project(engine, tmp_path_factory):
    return _prepare_test_game(tmp_path_factory, "test játék")


@pytest.fixture(scope="session")
def jolt_project(engine, tmp_path_factory):
    return _prepare_test_game(tmp_path_factory, "jolt", '\n[physics]\n3d/physics_engine="Jolt Physics"\n')


@pytest.fixture(params=["2D", "Godot Physics", pytest.param("Jolt", marks=pytest.mark.slow)])
def physics(request):
    game = request.getfixturevalue("jolt_project" if request.param == "Jolt" else "project")
    return {"game": game, "flat": 1 if request.param == "2D" else ""}


@pytest.fixture
def launch_case(project):
    """Launches a case of the test game. Keywords that the wrapper does not take become game arguments."""
    from godot_safe_rl import GodotSafeWrapper

    with ExitStack() as stack:

        def launch_case(
            case, game=project, agents=1, processes=1, seed=0, packed=True, timeout=30, **options
        ):
            arguments = [
                f"--{name}={value}" for name, value in {"case": case, **options}.items() if value != ""
            ]
            env = GodotSafeWrapper(
                game,
                agents=agents,
                processes=processes,
                seed=seed,
                packed=packed,
                timeout=timeout,
                game_args=arguments,
            )
            return stack.enter_context(closing(env))

        yield launch_case


@pytest.fixture
def example_run(tmp_path):
    """A run directory with the example's bundled policy and no audit."""
    run = tmp_path / "example"
    run.mkdir()
    shutil.copy(get_example_project() / "safe_rl_env" / "policy.json", run)
    settings = {"algo": "ppo-lagrangian", "steps": 1, "seed": 0}
    (run / "run.json").write_text(json.dumps({"format": 2, "game": None, "settings": settings, "agents": 64}))
    return run


@pytest.fixture
def spawn_process():
    """Starts processes, and kills them and their descendants when the test ends."""
    processes = []

    def spawn_process(*command, **options):
        processes.append(subprocess.Popen(list(map(str, command)), **options))
        return processes[-1]

    yield spawn_process
    for process in processes:
        if process.poll() is None:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.communicate()


@pytest.fixture
def virtual_display(spawn_process, monkeypatch, tmp_path):
    """Starts Xvfb and sets DISPLAY."""
    display_file = tmp_path / "display"
    with display_file.open("w") as file:
        server = spawn_process("Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", stdout=file)
    wait_until(lambda: display_file.read_text().endswith("\n"))
    monkeypatch.setenv("DISPLAY", f":{display_file.read_text().strip()}")
    yield
    server.terminate()
    server.wait()
