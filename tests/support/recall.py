"""Plays the test game's `recall` and `filtered` cases with a policy file."""

import json
import subprocess

import numpy as np

from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.policy.file import Layer, Normalisation, Policy, select_format


def make_linear_policy(interface, action_mode="mean"):
    """One random layer, which is small enough that its continuous outputs depend on every input."""
    rng, input_size, output_size = np.random.default_rng(0), interface.input_size, interface.output_size
    weight = rng.normal(0, 0.1, (output_size, input_size))
    return Policy(
        format=select_format(interface, None, None),
        interface=interface,
        normalisation=Normalisation(mean=[0] * input_size, gain=[1] * input_size, clip=10),
        layers=[Layer(weight=weight.tolist(), bias=[0.4] * output_size)],
        std=[] if interface.is_discrete else [1] * output_size,
        action_mode=action_mode,
        budgets={},
        steps=0,
    )


def collect_trainer_actions(games, policy):
    """Return the first 12 rows that the trainer sends to the first agent."""
    actor, interface, rows = policy.create_actor(np.random.default_rng(0)), policy.interface, []

    def select_actions(obs):
        actions = actor(obs)
        rows.append(interface.to_action_rows(actions, len(actions), interface.find_allowed_outputs(obs))[0])
        return actions

    steps = collect_steps(games, select_actions)
    while len(rows) < 12:
        next(steps)
    return np.array(rows)


def run_shipped_game(engine, project, policy, directory, *arguments):
    """Return the rows that reach `set_action` with no trainer, and the game's error output."""
    path = directory / "policy.json"
    path.write_text(policy.model_dump_json())
    command = [engine, "--headless", "--fixed-fps", "60", "--quit-after", "200", "--path", project]
    result = subprocess.run(
        [*command, f"--policy={path}", *arguments], capture_output=True, text=True, timeout=60
    )
    assert "SCRIPT ERROR" not in result.stderr
    rows = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("[")]
    return np.array(rows), result.stderr
