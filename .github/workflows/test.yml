name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    # The tests of a released game need Debian's engine, which comes with its export template.
    container:
      image: python:3.11-bookworm
      options: --init
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.10", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[test]"
      - run: godot-safe-rl engine --official
      - run: python -m pytest -q --numprocesses=2 -m "not screen and not linux and not slow" --ignore=tests/backends/test_godot_rl_adapter.py --ignore=tests/envs/test_safety_gymnasium.py --ignore=tests/examples/test_point_goal.py
