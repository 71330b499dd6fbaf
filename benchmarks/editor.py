"""The editor loop, in the real Godot editor: seconds from Play until training is within budget.

It needs a display with a window manager, xdotool and ImageMagick. On a machine with no screen:

    xvfb-run -s '-screen 0 1600x900x24' sh -c 'openbox & python benchmarks/editor.py --pictures /tmp/editor'
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.engine.project import prepare_command


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pictures", type=Path, required=True, help="The output directory for screenshots.")
    parser.add_argument("--seed", type=int, default=201)
    parser.add_argument("--play-first", action="store_true", help="Press Play before the trainer starts.")
    args = parser.parse_args()
    args.pictures.mkdir(parents=True, exist_ok=True)

    def save_screenshot(name):
        subprocess.run(["import", "-window", "root", args.pictures / f"{name}.png"], check=True)

    with tempfile.TemporaryDirectory() as temporary_directory:
        project = shutil.copytree(get_example_project(), Path(temporary_directory, "project"))
        user_directories = dict.fromkeys(
            ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"), temporary_directory
        )
        options = {"env": os.environ | user_directories}
        editor = subprocess.Popen(
            [*prepare_command(project, None).arguments, "--editor", "res://main.tscn"], **options
        )
        train_command = [
            sys.executable,
            "-um",
            "godot_safe_rl",
            "train",
            "--algo=ppo-lagrangian",
            "--editor",
            f"--seed={args.seed}",
        ]
        options |= {"cwd": temporary_directory, "stdout": subprocess.PIPE, "text": True}
        trainer = None if args.play_first else subprocess.Popen(train_command, **options)
        try:
            time.sleep(20)
            save_screenshot("editor")
            subprocess.run(["xdotool", "key", "F5"], check=True)
            start = time.perf_counter()
            if trainer is None:
                time.sleep(10)
                save_screenshot("no-trainer")
                trainer = subprocess.Popen(train_command, **options)
            for line in trainer.stdout:
                seconds = time.perf_counter() - start
                costs = re.findall(r"([\d.]+) of ([\d.]+), λ", line)
                is_within = costs and all(float(mean) <= float(budget) for mean, budget in costs)
                print(f"{seconds:4.0f} s  {line.rstrip()}{'  <- within' if is_within else ''}", flush=True)
                if costs:
                    save_screenshot(f"{seconds:03.0f}s")
            print(f"Exit status {trainer.wait()}")
        finally:
            for process in filter(None, (trainer, editor)):
                process.kill()


if __name__ == "__main__":
    main()
