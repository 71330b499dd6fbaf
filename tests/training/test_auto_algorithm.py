import pytest

from godot_safe_rl.specs.interface import Interface
from godot_safe_rl.training.auto_algorithm import choose_algorithm


@pytest.mark.parametrize(
    ("input_size", "action", "steps", "speed", "expected", "reason"),
    [
        (40, (2, "discrete"), None, 4321, "td3-lagrangian", "4,300 steps a second"),
        (40, (2, "continuous"), 200_000, 4321, "td3-lagrangian", "4,300 steps a second"),
        (40, (2, "continuous"), None, 90_000, "td3-lagrangian", "continuous actions"),
        (40, (2, "continuous"), 200_000, 90_000, "ppo-lagrangian", "90,000 steps a second"),
        (40, (2, "discrete"), None, 90_000, "ppo-lagrangian", "90,000 steps a second"),
        (40, (2, "continuous"), 3_000_000, 4321, "ppo-lagrangian", "3,000,000 steps"),
        (40, (6, "continuous"), None, 4321, "ppo-lagrangian", "6 continuous actions"),
        (5000, (2, "continuous"), None, 4321, "ppo-lagrangian", "5,000 observations"),
    ],
)
def test_choose_algorithm_names_its_reason(input_size, action, steps, speed, expected, reason):
    interface = Interface(
        observations=[{"name": "obs", "size": [input_size]}],
        actions=[{"name": "move", "size": action[0], "action_type": action[1]}],
        action_repeat=1,
    )
    algorithm, text = choose_algorithm(interface, steps, lambda: speed)
    assert (algorithm.value, reason in text) == (expected, True)
