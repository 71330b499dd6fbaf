"""Each game feature's example with few and with many agents, through `train` and through Python.

The learner is LagrangianPPO, whose updates take little time, so that the feature's own time shows.

    python benchmarks/features.py [--features camera turns]
"""

import argparse
import tempfile
import time
import warnings
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from godot_safe_rl import GodotSafeWrapper, LagrangianPPO, MultiPolicyGame
from godot_safe_rl.algorithms.common.sb3_learner import select_policy_alias
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.scalars import read_scalars
from harness import CLI_COMMAND, measure_command, print_table_header, print_table_row

STEPS_BY_AGENT_COUNT = {1: 2048, 256: 32_768}
"""A scene starts with at least one whole arena."""
CAMERA_STEP_DIVISOR = 4
ROLLOUT_STEPS = 32


class Feature(NamedTuple):
    scene: str
    options: tuple[str, ...] = ()
    """Options that only `train` has."""


FEATURES = {
    "none": Feature("helipad/helipad.tscn"),
    "curriculum": Feature("helipad/helipad.tscn", ("--parameter=distance=50 then 100 to 400",)),
    "camera": Feature("helipad/camera.tscn"),
    "policies": Feature("duel/hare_and_tortoise.tscn"),
    "self-play": Feature("duel/duel.tscn", ("--self-play",)),
    "spawning": Feature("swarm/swarm.tscn"),
    "masks-and-memory": Feature("vault/vault.tscn"),
    "turns": Feature("race/race.tscn"),
    "filter": Feature("safe_rl_env/filtered.tscn"),
}


def measure_train_command(feature, agent_count, step_count):
    """Return the seconds to the verdict, and the steps a second of all policies during training."""
    with tempfile.TemporaryDirectory() as directory:
        run = RunDirectory(Path(directory, "run"))
        command = [*CLI_COMMAND, "train", get_example_project() / feature.scene, *feature.options]
        command += ["--algo=ppo-lagrangian", f"--agents={agent_count}", f"--steps={step_count}"]
        seconds = measure_command([*command, "--episodes=8", "--seed=801", "--out", run.path], (0, 1)).seconds
        scalars = [read_scalars(network.run_directory.tensorboard_path) for network in run.list_networks()]
        return seconds, sum(item["time/fps"][-1, 1] for item in scalars)


def create_model(env):
    policy = "CnnPolicy" if len(env.observation_space.shape or ()) == 3 else select_policy_alias(env)
    return LagrangianPPO(policy, env, n_steps=max(ROLLOUT_STEPS, 512 // env.num_envs), seed=801)


def measure_python_speed(name, agent_count, step_count):
    """Return the steps a second of `learn`."""
    scene = get_example_project() / FEATURES[name].scene
    if name == "policies":
        with MultiPolicyGame(scene, agents=agent_count) as game:
            models, start = {key: create_model(env) for key, env in game.envs.items()}, time.perf_counter()
            game.learn(models, step_count)
            return sum(model.num_timesteps for model in models.values()) / (time.perf_counter() - start)
    with closing(GodotSafeWrapper(scene, agents=agent_count)) as env:
        model, start = create_model(env), time.perf_counter()
        return model.learn(step_count).num_timesteps / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    warnings.simplefilter("ignore")
    names = parser.parse_args().features
    print_table_header("feature", "agents", "`train`, seconds", "its steps a second", "in Python")
    for name in names:
        for agent_count, step_count in STEPS_BY_AGENT_COUNT.items():
            size = agent_count, step_count // (CAMERA_STEP_DIVISOR if name == "camera" else 1)
            seconds, speed = measure_train_command(FEATURES[name], *size)
            python_speed = "" if FEATURES[name].options else f"{measure_python_speed(name, *size):,.0f}"
            print_table_row(name, agent_count, f"{seconds:.1f}", f"{speed:,.0f}", python_speed)


if __name__ == "__main__":
    main()
