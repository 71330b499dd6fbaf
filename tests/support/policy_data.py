"""The contents of small policy files."""

from godot_safe_rl.protocol.handshake import build_game_spec

MINIMAL_POLICY = {
    "format": 1,
    "interface": {
        "observations": [{"name": "obs", "size": [1]}],
        "actions": [{"name": "go", "size": 2, "action_type": "discrete"}],
        "action_repeat": 1,
    },
    "normalisation": {"mean": [1], "gain": [2], "clip": 10},
    "layers": [{"weight": [[1]], "bias": [0]}, {"weight": [[0], [1]], "bias": [-3, -4]}],
    "std": [],
    "budgets": {"lava": 1},
    "steps": 0,
}


SHARPENED_POLICY = MINIMAL_POLICY | {
    "format": 3,
    "sharpening": {"mean": [0], "gain": [0.5], "clip": 2},
    "layers": [{"weight": [[0, 0, 0], [0, 1, -0.01]], "bias": [0, 0]}],
    "action_mode": "mean",
}


def make_discrete_interface(declared_size):
    """Return the interface of a game that declares MINIMAL_POLICY's action with `declared_size`."""
    actions = {"go": {"size": declared_size, "action_type": "discrete"}}
    return build_game_spec(
        {"obs": {"size": [1]}}, actions, action_repeat=1, agents=["Agent"], cost_names=[], engine="unknown"
    ).interface
