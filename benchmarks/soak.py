"""Trainer and game memory, and the longest rollout, over one long run on SafeRLEnv.

python benchmarks/soak.py
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from godot_safe_rl.training.progress import parse_progress_event


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as run:
        options = "--seed=0", f"--steps={10**10}", "--processes=1", f"--out={run}"
        trainer = psutil.Popen(
            [sys.executable, "-m", "godot_safe_rl", "--piped", "train", "--algo=ppo-lagrangian", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        samples = []
        for line in trainer.stdout:
            if event := parse_progress_event(line.decode()):
                game_bytes = sum(child.memory_info().rss for child in trainer.children())
                checkpoint_age = time.time() - Path(run, "checkpoint.safetensors").stat().st_mtime
                steps = event.steps
                samples.append(
                    (time.monotonic(), trainer.memory_info().rss, game_bytes, checkpoint_age, steps)
                )
                if samples[-1][0] - samples[0][0] > 60 * minutes:
                    break
        trainer.communicate()
    seconds, trainer_bytes, game_bytes, checkpoint_age, steps = np.array(samples).T
    print("| minute | trainer, MB | game, MB |\n| --- | --- | --- |")
    for minute in (1, *np.linspace(0, minutes, 4)[1:]):
        row = np.abs(seconds - seconds[0] - 60 * minute).argmin()
        print(f"| {minute:g} | {trainer_bytes[row] / 1e6:.0f} | {game_bytes[row] / 1e6:.0f} |")
    print(f"{steps[-1]:,.0f} steps. The longest wait for a rollout was {np.diff(seconds).max():.1f} s.")
    print(f"The checkpoint was at most {checkpoint_age.max():.1f} s old.")


if __name__ == "__main__":
    main()
