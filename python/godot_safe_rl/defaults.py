"""Defaults that the Python API and the command line share."""

HOST = "127.0.0.1"
PORT = 11008
"""godot-rl's port, to which a game connects by default."""
AGENTS = 256
OFF_POLICY_AGENTS = 64
GYM_AGENTS = 32
"""Instances of a Gymnasium environment."""
STEPS = 3_500_000
IMAGE_RESOLUTION = 12
"""The cells along each side of an image that `train` learns from."""
AUDIT_EPISODES = 1000
MAX_EPISODES = 10_000_000
MAX_SEED = 2**32 - 1
MAX_DEFAULT_PROCESSES = 4
"""The upper limit on the default number of game processes."""
MAX_DEFAULT_ACTORS = 16
"""The upper limit on the default number of game processes on a Ray cluster."""
TIMEOUT = 60
"""Seconds that a launched game may take to connect, or to respond."""
ATTACHED_SPEED = 64.0
"""The time scale of an attached game that is stepped directly."""
CHECK_SECONDS = 60
"""The longest time that `check` plays for."""
DEFAULT_PRESET = "default"
"""The name of the preset that has the game's own budgets."""
