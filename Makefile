PYTHON ?= python3
BIN := .venv/bin
GDSCRIPT = $(shell find addons benchmarks godot_project python tests -name '*.gd' -not -path '*/.godot/*')

PYTEST := $(BIN)/pytest -q --numprocesses=3
NEWEST := $(CURDIR)/.venv/newest
NEWEST_TESTS := tests/algorithms tests/constraints tests/policy tests/protocol tests/training \
	tests/envs/test_wrapper.py tests/cli/test_gymnasium.py tests/cli/test_train.py
WINE_TESTS := tests/engine tests/protocol tests/storage tests/cli/test_main.py tests/cli/test_process_control.py

.PHONY: train test test-screen test-slow test-newest test-install test-wine lint format docs benchmark example-policy addon setup

# Options go in ARGS, as in: make train ARGS="--budget hazard=20 --watch"
train: setup
	$(BIN)/godot-safe-rl train --algo ppo-lagrangian $(ARGS)

# GODOT_RL_PLUGIN names a copy of the godot-rl plugin. Without it, the plugin tests use a stand-in.
test: setup
	$(PYTEST) -m "not screen and not slow" $(ARGS)

# The tests that open a window. They need Xvfb, xdotool and Chromium.
test-screen: setup
	$(PYTEST) -m screen $(ARGS)

# Long trainings, and more injected faults.
test-slow: setup
	$(PYTEST) -m "slow and not screen" $(ARGS)

# The code that uses SB3, Gymnasium and NumPy, on their newest releases, which godot-rl's pins exclude.
test-newest: setup
	$(BIN)/python -m pip install -q --upgrade --no-deps --target $(NEWEST) stable-baselines3 gymnasium numpy
	@ls $(NEWEST) | grep dist-info
	PYTHONPATH=$(NEWEST) $(PYTEST) -m "not screen and not slow" $(NEWEST_TESTS) $(ARGS)

# Installs the package in each supported way and Python version, and trains. It downloads several GB.
test-install: setup
	$(BIN)/pytest -q tests/install $(ARGS)

# The tests that need no engine, on the Windows build of Python. docs/systems.md lists what to install.
test-wine: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/wine_python.sh -m pytest -q -p support.no_engine -m "not linux" $(WINE_TESTS) $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	@$(BIN)/gdlint $(GDSCRIPT)
	@$(BIN)/gdformat --check $(GDSCRIPT)

format: setup
	$(BIN)/ruff format .
	@$(BIN)/gdformat $(GDSCRIPT)

docs: setup
	$(BIN)/zensical build --strict

benchmark: setup
	$(BIN)/python benchmarks/speed.py $(ARGS)
	$(BIN)/python benchmarks/wide.py
	$(BIN)/python benchmarks/optimum.py
	$(BIN)/python benchmarks/budgets.py
	$(BIN)/python benchmarks/audit.py
	$(BIN)/python benchmarks/policy.py

# The policy that the example plays when no trainer is connected.
example-policy: setup
	rm -rf runs/example-policy
	$(BIN)/godot-safe-rl train --algo ppo-lagrangian --seed 0 --out runs/example-policy
	$(BIN)/godot-safe-rl export runs/example-policy --out godot_project/safe_rl_env/policy.json

addon: .venv/installed
	$(BIN)/python tools/addon_zip.py dist

setup: .venv/installed
	@$(BIN)/godot-safe-rl engine

.venv/installed: pyproject.toml constraints.txt safety-gymnasium.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]'
	$(BIN)/python -m pip install --no-deps -r safety-gymnasium.txt
	touch $@
