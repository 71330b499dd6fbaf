"""The settings of a training run. The CLI imports this module at startup, so it has no slow imports."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from godot_safe_rl.defaults import IMAGE_RESOLUTION, MAX_EPISODES, MAX_SEED, STEPS
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.parameters import format_final_argument, parse_parameters
from godot_safe_rl.storage.penalty import Penalty, format_penalty, get_penalty_weights


class Algorithm(str, Enum):
    AUTO = "auto"
    """Replaced by one of the others once the game has been measured."""
    TD3_LAGRANGIAN = "td3-lagrangian"
    PPO_LAGRANGIAN = "ppo-lagrangian"
    CPO = "cpo"
    TRPO_LAGRANGIAN = "trpo-lagrangian"
    PPO_CALLBACK = "ppo-callback"
    PENALTY = "penalty"
    PPO = "ppo"


@dataclass(frozen=True)
class Settings:
    """None selects the default for the game and its budgets."""

    algo: Algorithm
    steps: int | None
    """None trains the off-policy learner until it is finished. For the others it becomes `STEPS`."""
    seed: int
    episodes: int | None = None
    """The episode count of each audit."""
    penalty: Penalty | None = None
    policy_name: str | None = None
    agents: int | None = None
    budget: tuple[str, ...] = ()
    """Unparsed [NAME=]X options, like `cap`."""
    cap: tuple[str, ...] = ()
    sharpen: bool | None = None
    start_from: str | None = None
    """The path of the run whose policy initialised this one."""
    game_arg: tuple[str, ...] = ()
    """Command-line arguments for the game."""
    preset: tuple[str, ...] = ()
    """Unparsed "NAME: COST=X, COST=X" options."""
    set: tuple[str, ...] = ()
    """Unparsed KEY=VALUE arguments of the algorithm."""
    parameter: tuple[str, ...] = ()
    """Unparsed NAME=STAGES parameters of the game."""
    self_play: bool | None = None
    curve: bool | None = None
    """Whether to also measure the reward at other budgets."""

    def __post_init__(self) -> None:
        self.get_algorithm_arguments()
        self.get_game_arguments()
        if self.steps is None and self.algo not in (Algorithm.AUTO, Algorithm.TD3_LAGRANGIAN):
            object.__setattr__(self, "steps", STEPS)
        if (self.algo is Algorithm.PENALTY) != (self.penalty is not None):
            raise UsageError("--algo penalty and --penalty W go together.")
        for weight in get_penalty_weights(self.penalty):
            if not 0 <= weight < float("inf"):
                raise UsageError(f"The penalty is {weight}. Give a finite number, 0 or more.")
        if self.algo is Algorithm.PPO_CALLBACK and (self.sharpen or self.start_from):
            raise UsageError("ppo-callback is SB3's own PPO, which takes no --sharpen or --start-from.")
        if (self.preset or self.curve) and self.algo not in (Algorithm.AUTO, Algorithm.TD3_LAGRANGIAN):
            raise UsageError(
                f"--preset and --curve need --algo td3-lagrangian or auto, but --algo is {self.algo.value}."
            )
        if (self.steps or 0) < 0:
            raise UsageError(f"steps is {self.steps}, which is out of range. It must be 0 or more.")
        if not 0 <= self.seed <= MAX_SEED:
            raise UsageError(f"seed is {self.seed}, which is out of range. It must be 0 to {MAX_SEED}.")
        if not 2 <= (self.episodes or 2) <= MAX_EPISODES:
            raise UsageError(
                f"episodes is {self.episodes}, which is out of range. It must be 2 to {MAX_EPISODES}."
            )

    def get_algorithm_arguments(self) -> dict[str, Any]:
        from godot_safe_rl.storage.algorithm_arguments import parse_algorithm_arguments

        return parse_algorithm_arguments(self.set, self.algo.value)

    @property
    def image_resolution(self) -> int:
        return int(self.get_algorithm_arguments().get("image_resolution", IMAGE_RESOLUTION))

    def get_game_arguments(self) -> tuple[str, ...]:
        """Return the arguments that launch the game as it is audited: at each parameter's last stage."""
        parameters = parse_parameters(self.parameter)
        return (*self.game_arg, *([format_final_argument(parameters)] if parameters else []))

    @property
    def is_constrained(self) -> bool:
        return self.algo not in (Algorithm.PENALTY, Algorithm.PPO)

    @property
    def method(self) -> str:
        """The corresponding value of `compare --method`."""
        return self.algo.value if self.penalty is None else f"penalty={format_penalty(self.penalty)}"

    def to_cli_options(self) -> list[str]:
        """Return the options of `train` that reproduce these settings."""
        values = vars(self) | {"algo": self.algo.value}
        if isinstance(self.penalty, tuple):
            values["penalty"] = format_penalty(self.penalty)
        return [
            _format_option(name.replace("_", "-"), item)
            for name, value in values.items()
            for item in (value if isinstance(value, tuple) else [value])
            if item is not None
        ]


def _format_option(name: str, value: object) -> str:
    return f"--{'' if value else 'no-'}{name}" if isinstance(value, bool) else f"--{name}={value}"
