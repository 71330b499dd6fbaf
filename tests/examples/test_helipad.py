"""The helipad example: a camera from the command line."""

import numpy as np
import onnxruntime
import pytest

from godot_safe_rl import GodotSafeWrapper
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.storage.run_directory import RunDirectory
from support.cli import run_cli

CAMERA_SCENE = get_example_project() / "helipad" / "camera.tscn"

pytestmark = pytest.mark.screen


@pytest.fixture(autouse=True)
def remove_display(engine, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)


def find_pad(images):
    """Return the mean x and y of each image's green pixels, relative to its centre."""
    is_green = images[..., 1].astype(int) - images[..., 0] > 60
    return np.array([np.argwhere(mask).mean(axis=0)[::-1] - 23.5 for mask in is_green])


def test_camera_without_display_shows_each_agent_its_own_current_view():
    env = GodotSafeWrapper(CAMERA_SCENE, agents=4, processes=1, seed=0)
    start = find_pad(env.reset())
    # The pad starts 150 px away, a step moves 16 px, and 400 px make 48 image pixels.
    assert np.linalg.norm(start, axis=1) == pytest.approx([18] * 4, abs=1)
    assert len(np.unique(start.round(), axis=0)) > 2
    for _ in range(3):
        images = env.step(start / np.linalg.norm(start, axis=1, keepdims=True))[0]
    assert np.linalg.norm(find_pad(images), axis=1) == pytest.approx([18 - 3 * 1.92] * 4, abs=1)
    env.close()


def test_train_on_camera_exports_onnx_that_acts_as_audited_policy(tmp_path):
    run, sizes = tmp_path / "run", ("--steps=2000", "--agents=8", "--processes=1", "--episodes=16")
    trained = run_cli("train", CAMERA_SCENE, "--algo=ppo", "--set=image_resolution=5", *sizes, f"--out={run}")
    assert trained.returncode == 0, trained.stderr
    assert "observes images" in run_cli("export", run, "--force", "--out", tmp_path / "p.json").stderr
    policy = RunDirectory(run).load_policy().model_copy(update={"action_mode": "mean"})
    RunDirectory(run).save_policy(policy)
    assert run_cli("export", run, "--force", "--out", tmp_path / "p.onnx").returncode == 0
    images = np.random.default_rng(0).integers(256, size=(3, 48, 48, 3), dtype=np.uint8)
    inputs = {"camera_2d": images.reshape(3, -1).astype(np.float32), "state_ins": np.zeros(3, np.float32)}
    outputs = onnxruntime.InferenceSession(tmp_path / "p.onnx").run(["output"], inputs)[0]
    np.testing.assert_allclose(outputs, policy.create_actor(np.random.default_rng())(images), atol=1e-4)
    assert len(policy.layers[0].weight[0]) in (75, 3 * 75)
