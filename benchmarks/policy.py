"""The time that the example's 22×64×64×2 policy takes in GDScript, from an observation to an action.

python benchmarks/policy.py
"""

import json
import statistics
import subprocess
from pathlib import Path

from godot_safe_rl.engine.project import prepare_command

if __name__ == "__main__":
    command = [
        *prepare_command(None, None).arguments,
        "--headless",
        "--script",
        Path(__file__).resolve().with_suffix(".gd"),
    ]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    for mode, rounds in json.loads(output.splitlines()[-1]).items():
        print(f"{mode}: {statistics.median(rounds):.1f} µs ({min(rounds):.1f} to {max(rounds):.1f})")
