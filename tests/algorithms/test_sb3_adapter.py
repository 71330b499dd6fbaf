import inspect
import re
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv

import godot_safe_rl


def test_private_sb3_attributes_appear_only_in_adapter():
    classes = [base for cls in (PPO, ActorCriticPolicy, VecEnv) for base in cls.__mro__]
    source = "".join(inspect.getsource(cls) for cls in classes if "stable_baselines3" in cls.__module__)
    private_names = set(re.findall(r"self\.(_[a-z]\w+)", source))
    pattern = re.compile(rf"(?:\.|def )({'|'.join(private_names)})\b")
    paths = Path(godot_safe_rl.__file__).parent.rglob("*.py")
    texts = {path.name: path.read_text(encoding="utf-8") for path in paths}
    users = [name for name, text in texts.items() if "stable_baselines3" in text and pattern.search(text)]
    assert users == ["sb3_adapter.py"]
