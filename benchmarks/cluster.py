"""The overhead of a step through Ray, compared with local processes.

    python benchmarks/cluster.py --ray ADDRESS

The cluster needs 2 CPUs.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from harness import make_game, print_table_header, print_table_row, run_trial


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ray", required=True)
    address = parser.parse_args().ray
    print_table_header(
        "processes", "agents", "ms a step, local", "through Ray", "trainer's CPU for each actor"
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        game = make_game(Path(temporary_directory, "game"))
        for processes, agents in ((1, 16), (2, 32), (2, 256)):
            options = {"game": game, "agents": agents, "processes": processes}
            pairs = [
                [run_trial("safe_rl", "measure_step_times", ray=ray, **options)[0] for ray in (None, address)]
                for _ in range(3)
            ]
            local, remote = zip(*pairs, strict=True)
            columns = (
                [x["wall"] for x in local],
                [x["wall"] for x in remote],
                [x["cpu"] / processes for x in remote],
            )
            print_table_row(processes, agents, *(f"{statistics.median(column):.2f}" for column in columns))


if __name__ == "__main__":
    main()
