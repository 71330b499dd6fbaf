"""Seconds and peak memory of each command, on small and large inputs.

    python benchmarks/wide.py [--plugin DIRECTORY]

The game has trivial logic, so that the time is this package's.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from godot_safe_rl.engine.project import prepare_command
from harness import CLI_COMMAND, make_game, measure_command, print_table_header, print_table_row

STEPS = 200_000
DEFAULT_SIZE = {"agents": 256, "floats": 20, "costs": 1, "steps": STEPS}
SIZES = {
    "usual": {},
    "1 agent, a tenth of the steps": {"agents": 1, "steps": STEPS // 10, "episodes": 100},
    "1,024 agents": {"agents": 1024},
    "2,000 floats": {"floats": 2000},
    "8 costs": {"costs": 8},
    "10 times the steps": {"steps": 10 * STEPS},
}


def measure_cell(*arguments):
    measurement = measure_command([*CLI_COMMAND, *arguments], statuses=(0, 1))
    return f"{measurement.seconds:.1f} s" + (f", {measurement.peak_gb:.2f} GB" if measurement.peak_gb else "")


def measure_input_sizes(temporary_directory, name_filter):
    print_table_header("input", "`check`", "`train`", "CPO", "`evaluate`", "`report`", "`export`")
    for index, (name, overrides) in enumerate(SIZES.items()):
        if name_filter not in name:
            continue
        size = DEFAULT_SIZE | overrides
        game = make_game(temporary_directory / f"game{index}", size["floats"], size["costs"])
        options = [f"--budget=cost{cost}=20" for cost in range(size["costs"])]
        options += [f"--{key}={size[key]}" for key in ("agents", "steps", "episodes") if key in size]
        run = temporary_directory / f"run{index}"
        print_table_row(
            name,
            measure_cell("check", game),
            measure_cell("train", "--algo=ppo-lagrangian", game, *options, "--seed=0", f"--out={run}"),
            measure_cell("train", game, *options, "--seed=0", f"--out={run}-cpo", "--algo=cpo"),
            measure_cell("evaluate", run, f"--episodes={size.get('episodes', 1000)}"),
            measure_cell("report", run, f"--out={run}.html"),
            measure_cell("export", run, "--force", f"--out={run}.json"),
        )


def measure_training_modes(temporary_directory, plugin):
    game, options = make_game(temporary_directory / "game"), ["--budget=20", f"--steps={STEPS}", "--seed=0"]
    print_table_header("way to train, on the usual input", "")
    print_table_row(
        "`--algo ppo-callback`",
        measure_cell(
            "train",
            "--algo=ppo-lagrangian",
            game,
            *options,
            "--algo=ppo-callback",
            f"--out={temporary_directory}/a",
        ),
    )
    print_table_row(
        "`compare`, 7 methods",
        measure_cell("compare", game, *options, "--seeds=1", f"--out={temporary_directory}/b"),
    )
    command = [*prepare_command(game, None).arguments, "--headless", "--port=11058"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as game_process:
        print_table_row(
            "`--editor`",
            measure_cell(
                "train",
                "--algo=ppo-lagrangian",
                "--editor",
                "--port=11058",
                *options,
                f"--out={temporary_directory}/c",
            ),
        )
        game_process.kill()
    if plugin:
        plugin_game = make_game(temporary_directory / "stock", plugin=plugin)
        print_table_row(
            "A game on the stock plugin",
            measure_cell(
                "train", "--algo=ppo-lagrangian", plugin_game, *options, f"--out={temporary_directory}/d"
            ),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plugin", type=Path, help="A copy of the godot-rl plugin's repository.")
    parser.add_argument("--only", default="", help="Time only the inputs with this in their name.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure_input_sizes(Path(temporary_directory), args.only)
        if not args.only:
            print()
            measure_training_modes(Path(temporary_directory), args.plugin)


if __name__ == "__main__":
    main()
