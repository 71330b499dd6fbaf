"""A pytest plugin that deselects the tests that need Godot: `-p support.no_engine`."""

import os


def pytest_configure():
    # A test that launches a game without the fixture then fails, and downloads no engine.
    os.environ["GODOT"] = "no-engine"


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if "engine" in item.fixturenames])
    items[:] = [item for item in items if "engine" not in item.fixturenames]
