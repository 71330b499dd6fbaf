"""Games and sweeps on a real Ray cluster of two nodes, on loopback."""

import json
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.scalars import read_scalars
from support.cli import CLI_COMMAND, run_cli_process
from support.processes import find_free_port, has_exited, wait_until
from support.runs import wait_for_progress

pytestmark = pytest.mark.linux

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
SMALL_RUN_OPTIONS = "--budget=heat=5", "--agents=32", "--episodes=64"


class Cluster:
    """Each node has one CPU, and a cache of its own."""

    def __init__(self, home, stack):
        from ray import cluster_utils

        self._home, self._nodes = home, cluster_utils.Cluster(shutdown_at_exit=False)
        stack.callback(self._nodes.shutdown)
        self.head = self._add_node(include_dashboard=False)
        self.address, self.worker = self._nodes.address, None
        assert self.address.startswith("127.0.0.1:")

    def ensure_worker(self):
        self.worker = self.worker or self._add_node()

    def kill_worker(self):
        for process in list_node_processes(self.worker):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._nodes.remove_node(self.worker, allow_graceful=False)
        self.worker = None

    def _add_node(self, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", tempfile.mkdtemp(dir=self._home))
            return self._nodes.add_node(node_ip_address="127.0.0.1", num_cpus=1, **options)


def list_node_processes(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [raylet, *raylet.children(recursive=True)]


def list_node_games(node):
    games = []
    for process in list_node_processes(node):
        with suppress(psutil.Error):
            games += [process] * ("--launched=1" in process.cmdline())
    return games


@pytest.fixture(scope="module")
def shared_cluster(engine):
    with ExitStack() as stack:
        # Short, because Ray's Unix sockets go in it.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="r", ignore_cleanup_errors=True)))
        # With this file, Ray does not ask cloud metadata addresses where it is running.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_TMPDIR", str(home))
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # At Ray's default priority, the tests that run in parallel starve its actors.
        patch.setenv("RAY_worker_niceness", "0")
        # Ray notices a lost node in seconds, not in half a minute.
        patch.setenv("RAY_health_check_initial_delay_ms", "0")
        patch.setenv("RAY_health_check_period_ms", "300")
        yield Cluster(home, stack)


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.ensure_worker()
    return shared_cluster


@pytest.mark.slow
def test_train_on_cluster_matches_local_run_with_same_seed(cluster, project, tmp_path):
    options = project, *SMALL_RUN_OPTIONS, "--steps=8000", "--seed=3", "--processes=2"
    remote = run_cli_process(
        "train", "--algo=ppo-lagrangian", *options, f"--ray={cluster.address}", "--out", tmp_path / "remote"
    )
    local = run_cli_process("train", "--algo=ppo-lagrangian", *options, "--out", tmp_path / "local")
    assert remote.returncode == local.returncode < 2, remote.stderr
    local_run, remote_run = (RunDirectory(tmp_path / name) for name in ("local", "remote"))
    assert remote_run.load_policy() == local_run.load_policy()
    # A local audit launches games of its own, so its episodes differ.
    remote_audit, local_audit = remote_run.load_final_evaluation(), local_run.load_final_evaluation()
    assert (remote_audit.policy, remote_audit.episodes) == (local_audit.policy, local_audit.episodes)
    assert remote_audit.reward.mean == pytest.approx(local_audit.reward.mean, rel=0.15)


@pytest.mark.slow
def test_train_after_node_loss_restarts_and_saves_on_signal(cluster, project, spawn_process, tmp_path):
    options = *SMALL_RUN_OPTIONS, "--steps=1000000000", "--restarts=3", f"--ray={cluster.address}"
    trainer = spawn_process(
        *CLI_COMMAND, "train", "--algo=ppo-lagrangian", project, *options, "--out", tmp_path, **PIPES
    )
    wait_for_progress(tmp_path, 3000)
    assert [len(list_node_games(node)) for node in (cluster.head, cluster.worker)] == [1, 1]
    assert not any(str(project) in game.cmdline() for game in list_node_games(cluster.worker))
    cluster.kill_worker()
    wait_until(lambda: sum(path.stat().st_size > 3000 for path in tmp_path.glob("tensorboard/*")) == 2, 300)
    (game,) = list_node_games(cluster.head)
    trainer.send_signal(signal.SIGTERM)
    errors = trainer.communicate(timeout=30)[1]
    assert (trainer.returncode, "was lost" in errors, "Traceback" in errors) == (143, True, False), errors
    steps = read_scalars(tmp_path / "tensorboard")["constraint/total_cost"][:, 0]
    assert RunDirectory(tmp_path).load_policy().steps == steps[-1] == 2048 * len(steps)
    wait_until(lambda: has_exited(game))


@pytest.mark.slow
def test_compare_after_node_loss_moves_run_and_copies_directories(cluster, project, spawn_process, tmp_path):
    options = (
        *SMALL_RUN_OPTIONS,
        "--steps=60000",
        "--method=ppo-lagrangian",
        "--seeds=2",
        f"--ray={cluster.address}",
    )
    sweep = spawn_process(*CLI_COMMAND, "compare", project, *options, "--out", tmp_path, **PIPES)
    wait_until(lambda: len(list(tmp_path.glob("*/checkpoint.safetensors"))) == 2, 120)
    cluster.kill_worker()
    errors = sweep.communicate(timeout=200)[1]
    assert (sweep.returncode, errors.count("lost its node")) == (0, 1), errors
    runs = sorted(path.parent for path in tmp_path.glob("*/evaluation.json"))
    assert sorted(len(list(run.glob("tensorboard/*"))) for run in runs) == [1, 2]
    for run in runs:
        steps = read_scalars(run / "tensorboard")["constraint/total_cost"][:, 0]
        assert steps.tolist() == list(range(2048, 62000, 2048))
        assert json.loads((run / "run.json").read_text())["game"] == str(project)
    assert (tmp_path / "report.html").exists()
    assert run_cli_process("evaluate", runs[0], "--episodes=8").returncode < 2


@pytest.mark.slow
def test_faulty_game_on_cluster_is_reported_without_retry(shared_cluster, project, tmp_path):
    game = shutil.copytree(project, tmp_path / "game", ignore=shutil.ignore_patterns(".godot"))
    (game / "cases" / "corridor.gd").write_text("extends Nothing")
    for command in (["train"], ["compare", "--method=ppo", "--seeds=1"]):
        result = run_cli_process(
            *command, game, f"--ray={shared_cluster.address}", "--out", tmp_path / command[0]
        )
        assert (result.returncode, "corridor.gd" in result.stderr) == (3, True), result.stderr
        assert "lost" not in result.stderr
        assert "Traceback" not in result.stderr


def test_train_with_invalid_ray_address_exits_with_usage_error(project, tmp_path):
    for address, message in [("local", "HOST:PORT"), (f"127.0.0.1:{find_free_port()}", "Could not join")]:
        result = run_cli_process(
            "train", "--algo=ppo-lagrangian", project, f"--ray={address}", "--out", tmp_path / "run"
        )
        assert (result.returncode, message in result.stderr) == (2, True)
