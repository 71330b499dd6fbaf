import contextlib
import shlex
import tempfile
from pathlib import Path

import torch
from godot_rl.wrappers.stable_baselines_wrapper import StableBaselinesGodotEnv
from stable_baselines3 import PPO

from godot_safe_rl.engine.project import prepare_command
from trials import timing


@contextlib.contextmanager
def _open_env(game, agents, processes, **options):
    with tempfile.TemporaryDirectory() as directory:
        # godot-rl only launches exported games, so give it one that runs the project, and nothing of ours.
        program = Path(directory, "game.x86_64")
        program.write_text(
            f'#!/bin/sh\nexec {shlex.join(prepare_command(game, None).arguments[:3])} "$@" >/dev/null\n'
        )
        program.chmod(0o755)
        env = StableBaselinesGodotEnv(str(program), processes, agents=agents // processes, **options)
        with contextlib.closing(env):
            yield env


def measure_tuned_training(steps, sizes, agents, processes, threads):
    rollout, batch_size, n_epochs = sizes
    torch.set_num_threads(threads)
    with _open_env(None, agents, processes, framerate=60) as env:
        model = PPO(
            "MultiInputPolicy",
            env,
            n_steps=rollout // agents,
            batch_size=batch_size,
            n_epochs=n_epochs,
            policy_kwargs={"activation_fn": torch.nn.ReLU},
            device="cpu",
        )
        return timing.measure_training_rate(model, steps)


def measure_documented_training(steps, agents):
    with _open_env(None, agents, 1, speedup=8) as env:
        return timing.measure_training_rate(PPO("MultiInputPolicy", env, ent_coef=0.0001, n_steps=32), steps)


def measure_stepping(game, agents, processes):
    with _open_env(game, agents, processes, framerate=60) as env:
        return timing.measure_stepping_rate(env)
