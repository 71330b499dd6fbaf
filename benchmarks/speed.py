"""Runs this package and its peers alternately on one workload, and prints medians, ratios and memory.

    python benchmarks/speed.py [--plugin DIRECTORY] [--omnisafe PYTHON] [--only MEASURE ...]

`stepping` and `images` need --plugin, and `race` and `mujoco` need --omnisafe, or they are left out.
"""

import argparse
import contextlib
import itertools
import statistics
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import quality
from godot_safe_rl import defaults
from godot_safe_rl.backends.launch import count_cores
from harness import CLI_COMMAND, make_game, measure_command, print_table_header, print_table_row, run_trial

SIZES = 8192, 1024, 2
"""The rollout, the minibatch and the epochs."""
STEPS = 400_000
SEEDS = quality.SEEDS
TIMEOUT_FACTOR = 11
"""OmniSafe's timeout, as a multiple of this package's median time."""


def log_message(text):
    print(f"    {text}", file=sys.stderr, flush=True)


def format_summary(trials, digits=0):
    values = [value for value, _ in trials]
    middle, low, high = (f"{statistic(values):,.{digits}f}" for statistic in (statistics.median, min, max))
    return f"{middle} ({low} to {high})"


def format_peak_memory(trials):
    return f"{max(peak_gb for _, peak_gb in trials):.2f}"


def compute_median(trials):
    return statistics.median(value for value, _ in trials)


def compare_with_peers(name, own_setup, peers, repeats):
    """Each of `peers` is tried once, and the fastest then alternates with this package."""
    peer_scores = (
        {setup: peer()[0] for setup, peer in peers.items()} if len(peers) > 1 else dict.fromkeys(peers, 0)
    )
    best = max(peer_scores, key=peer_scores.get)
    rates = {setup: round(rate) for setup, rate in peer_scores.items()}
    log_message(f"{name}: the peer's fastest setup is {best}, of {rates}")
    own, peer_results = zip(*((own_setup(), peers[best]()) for _ in range(repeats)), strict=True)
    print_table_row(
        name,
        format_summary(own),
        format_summary(peer_results),
        f"{compute_median(own) / compute_median(peer_results):.1f}×",
        format_peak_memory(own),
        format_peak_memory(peer_results),
    )


def print_own_result(name, trials, digits):
    print_table_row(
        name, format_summary(trials, digits), "", "", format_peak_memory(trials) if trials[0][1] else "", ""
    )


def measure_own_training():
    return run_trial("safe_rl", "measure_training", steps=STEPS, sizes=SIZES)


def compare_tuned_training(args):
    peers = {
        "{} agents, {} processes, {} threads".format(*setup): partial(
            run_trial,
            *("godot_rl", "measure_tuned_training"),
            steps=STEPS // 3,
            sizes=SIZES,
            **dict(zip(("agents", "processes", "threads"), setup, strict=True)),
        )
        for setup in itertools.product((128, 256, 512), (1, 2), (1, 2))
    }
    compare_with_peers(
        "Training steps a second, against hand-tuned godot-rl", measure_own_training, peers, args.repeats
    )


def compare_documented_training(args):
    peer = partial(
        run_trial, "godot_rl", "measure_documented_training", steps=2 * SIZES[0], agents=defaults.AGENTS
    )
    compare_with_peers(
        "The same, against godot-rl as documented", measure_own_training, {"its defaults": peer}, args.repeats
    )


def _compare_stepping(args, name, counts, **game_options):
    own_setup = make_game(args.temporary_directory / f"{name}-ours", **game_options)
    peer_game = make_game(args.temporary_directory / f"{name}-theirs", plugin=args.plugin, **game_options)
    for agents in counts:
        peers = {
            f"{n} processes": partial(
                run_trial, "godot_rl", "measure_stepping", game=peer_game, agents=agents, processes=n
            )
            for n in (1, 2)
        }
        own = partial(run_trial, "safe_rl", "measure_stepping", game=own_setup, agents=agents)
        compare_with_peers(f"Steps a second, {name}, {agents:,} agents", own, peers, args.repeats)


def compare_stepping(args):
    _compare_stepping(args, "trivial logic", (16, 128, 1024))


def compare_image_stepping(args):
    _compare_stepping(args, "84×84 images", (32,), is_image=True)


@cache
def _train_default_runs(temporary_directory, plot_path):
    with contextlib.redirect_stdout(sys.stderr):
        return quality.compare_algorithms(temporary_directory, SEEDS, plot_path)


def measure_default_training(args):
    runs, _ = _train_default_runs(args.temporary_directory, args.plot)
    print_own_result("Seconds of a default `train`", [(run.seconds, run.peak_gb) for run in runs], 1)


def compare_time_to_target(args):
    reward = 0.75 * _train_default_runs(args.temporary_directory, args.plot)[1]

    def run_to_target(module, **options):
        result, peak_gb = run_trial(module, "measure_time_to_target", reward=reward, **options)
        log_message(f"{module} {options}: {result}")
        return result["seconds"] if result["has_reached_target"] else float("inf"), peak_gb

    own = [run_to_target("safe_rl", seed=seed) for seed in SEEDS]
    timeout = TIMEOUT_FACTOR * compute_median(own)
    peer = partial(run_to_target, "omnisafe", python=str(args.omnisafe), timeout=timeout, steps=10**7)
    peer_scores = {
        setup: peer(seed=SEEDS[0], algorithm=setup[0], batch_size=setup[1])
        for setup in itertools.product(("PPOLag", "CPO"), (None, *args.batch_sizes))
    }
    best = min(peer_scores, key=peer_scores.get)
    peer_results = [peer_scores[best]]
    if peer_results[0][0] < timeout:
        peer_results += [peer(seed=seed, algorithm=best[0], batch_size=best[1]) for seed in SEEDS[1:]]
    cells = format_summary(peer_results, 1), f"{compute_median(peer_results) / compute_median(own):.1f}×"
    if compute_median(peer_results) > timeout:
        cells = f"over {timeout:.0f}", f"over {timeout / compute_median(own):.0f}×"
    print_table_row(
        "Seconds to a safe policy, against OmniSafe",
        format_summary(own, 1),
        *cells,
        format_peak_memory(own),
        format_peak_memory(peer_results),
    )


def compare_mujoco_training(args):
    own = partial(run_trial, "safe_rl", "measure_point_goal", steps=64_000)
    peer = partial(run_trial, "omnisafe", "measure_point_goal", python=str(args.omnisafe))
    compare_with_peers(
        "Training steps a second on PointGoal1, against OmniSafe", own, {"PPOLag": peer}, args.repeats
    )


def measure_startup(args):
    print_own_result(
        "Seconds of `--help`",
        [(measure_command([*CLI_COMMAND, "--help"]).seconds, 0) for _ in range(args.repeats)],
        2,
    )
    print_own_result(
        "Seconds to the first step",
        [run_trial("safe_rl", "measure_first_step") for _ in range(args.repeats)],
        2,
    )


def measure_throughput_limit(args):
    parts = [run_trial("safe_rl", "measure_cpu_split", steps=STEPS)[0] for _ in range(args.repeats)]
    game, python, arithmetic = (statistics.median(part[name] for part in parts) for name in parts[0])
    log_message(
        f"µs of a core for each step: game {game:.1f}, Python {python:.1f}, arithmetic alone {arithmetic:.1f}"
    )
    for name, microseconds in (
        ("game and arithmetic", game + arithmetic),
        ("game and all Python", game + python),
    ):
        print_table_row(
            f"Steps a second with {name} spread over the cores",
            f"{count_cores() * 1e6 / microseconds:,.0f}",
            *[""] * 4,
        )


def main():
    measures = {
        "tuned": compare_tuned_training,
        "documented": compare_documented_training,
        "limit": measure_throughput_limit,
        "stepping": compare_stepping,
        "images": compare_image_stepping,
        "start": measure_startup,
        "verdict": measure_default_training,
        "race": compare_time_to_target,
        "mujoco": compare_mujoco_training,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=measures, default=measures)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plugin", type=Path, help="A copy of the godot-rl plugin's repository.")
    parser.add_argument("--omnisafe", type=Path, help="A Python that has OmniSafe and this package.")
    parser.add_argument("--plot", type=Path, help="Draw the default runs' curves into this file.")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[2000], help="To try on OmniSafe.")
    args = parser.parse_args()
    prerequisites = {
        "stepping": args.plugin,
        "images": args.plugin,
        "race": args.omnisafe,
        "mujoco": args.omnisafe,
    }
    measure_command([*CLI_COMMAND, "check"])  # Imports the project.
    print_table_header("measure", "godot-safe-rl", "peer", "ratio", "our GB", "peer's GB")
    with tempfile.TemporaryDirectory() as temporary_directory:
        args.temporary_directory = Path(temporary_directory)
        for name in args.only:
            measures[name](args) if prerequisites.get(name, True) else log_message(
                f"{name} is left out: see --help."
            )


if __name__ == "__main__":
    main()
