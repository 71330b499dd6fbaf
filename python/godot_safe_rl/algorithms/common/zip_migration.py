"""An SB3 zip pickles classes and functions by import path. This module maps the paths of earlier releases."""

import base64
import io
import json
import pickle
import zipfile
from typing import Any

_PACKAGE = "godot_safe_rl.algorithms"
_MOVED_OBJECTS = {
    (f"{_PACKAGE}.{old_module}", old_name): (f"{_PACKAGE}.{module}", name)
    for old_module, old_name, module, name in [
        ("buffer", "CostRolloutBuffer", "on_policy.buffer", "CostRolloutBuffer"),
        ("constrained", "fading_rate", "on_policy.constrained", "compute_learning_rate"),
        ("constrained", "gentle_rate", "on_policy.constrained", "compute_sharpened_learning_rate"),
        ("features", "NormalisedFeatures", "common.features", "NormalisedFeatures"),
        ("features", "SharpenedFeatures", "common.features", "SharpenedFeatures"),
    ]
}


class _MigratingUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(*_MOVED_OBJECTS.get((module, name), (module, name)))


def load_moved_objects(archive: bytes, overrides: dict[str, Any]) -> dict[str, Any]:
    """Return SB3's `custom_objects`: `overrides`, and each other attribute that has an outdated path."""
    with zipfile.ZipFile(io.BytesIO(archive)) as file:
        attributes = json.loads(file.read("data"))
    objects = dict(overrides)
    for name, value in attributes.items():
        if name not in objects and isinstance(value, dict) and ":serialized:" in value:
            data = base64.b64decode(value[":serialized:"])
            if any(module.encode() in data for module, _ in _MOVED_OBJECTS):
                objects[name] = _MigratingUnpickler(io.BytesIO(data)).load()
    return objects
