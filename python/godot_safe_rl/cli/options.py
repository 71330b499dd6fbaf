"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from godot_safe_rl.defaults import MAX_EPISODES, MAX_SEED, STEPS

Game = Annotated[
    Path | None,
    Argument(
        help="A project directory, .tscn, .pck, exported game or Gymnasium id. Without it, SafeRLEnv runs."
    ),
]
Run = Annotated[Path, Argument(help="A run directory that `train` wrote.")]
RunGame = Annotated[Path | None, Option("--game", help="The game to play, instead of the run's own.")]
Godot = Annotated[Path | None, Option(help="The Godot 4 to use. By default one is found, or fetched.")]
Editor = Annotated[bool, Option("--editor", help="Wait for a game that you start with Play.")]
Port = Annotated[int, Option(min=1, max=65535, help="The port that --editor listens on.")]
Budgets = Annotated[
    list[str] | None,
    Option(
        "--budget",
        metavar="[NAME=]X",
        help='A limit: "5" in an average episode, "5% of steps" or "1% of episodes". "at least" before it '
        "makes a lower bound. NAME is a cost, or POLICY/COST. Repeatable.",
    ),
]
Agents = Annotated[
    int | None, Option(min=1, help="Total agents, for a game that reads --agents=N.  [default: 256]")
]
Seed = Annotated[int | None, Option(min=0, max=MAX_SEED, help="The random seed. By default, a new one.")]
Episodes = Annotated[int, Option(min=2, max=MAX_EPISODES, help="Episodes to evaluate.")]
AuditEpisodes = Annotated[
    int | None,
    Option(
        min=2,
        max=MAX_EPISODES,
        help="Episodes to play. By default, as many as it takes to decide.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
PolicyName = Annotated[str | None, Option(help="Which agents to use, if they have several policy names.")]
RunPolicyName = Annotated[str | None, Option("--policy-name", help="Which policy, if the run has several.")]
RunPreset = Annotated[str | None, Option("--preset", help="Which budget preset.  [default: default]")]
AlgorithmArguments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="An argument of the algorithm, as in gamma=0.9. Repeatable."),
]
GameArguments = Annotated[
    list[str] | None, Option("--game-arg", metavar="ARG", help="An argument for the game. Repeatable.")
]
Parameters = Annotated[
    list[str] | None,
    Option(
        "--parameter",
        metavar="NAME=X",
        help='A number that the game reads: "2", "0 to 2", or stages, "0 then 1 then 0 to 2". Repeatable.',
    ),
]
Host = Annotated[
    str,
    Option(help="Where --editor listens. Beyond loopback, any host can connect, with no authentication."),
]
Caps = Annotated[
    list[str] | None,
    Option(metavar="[NAME=]X", help="The most that one episode can cost. By default it is estimated."),
]
Steps = Annotated[
    int | None,
    Option(min=1, help=f"Agent steps to train for.  [default: {STEPS}, or for td3-lagrangian as needed]"),
]
Processes = Annotated[
    int | None, Option(min=1, max=1024, help="Game processes. By default one for each core, up to 4.")
]
Restarts = Annotated[int, Option(min=0, help="Times to restart a game that fails, before exiting.")]
Device = Annotated[str, Option(help="The PyTorch device, such as cpu or cuda.")]
Sharpen = Annotated[
    bool | None,
    Option(
        "--sharpen/--no-sharpen",
        help="Magnify the top of each observation's range.  [default: with 32 to 256 values]",
    ),
]
