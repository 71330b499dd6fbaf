"""The commands that `train` prints work when they are pasted."""

import re
import shlex

import pytest

from support.audited_runs import copy_game
from support.cli import run_cli

# These run until they are closed. test_dock.py and test_editor.py run them.
INTERACTIVE_COMMANDS = ("watch", "tensorboard")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected_commands"),
    [
        (["--algo=ppo-lagrangian", "--budget=lava=0.1"], ["train", "evaluate", "report"]),
        (["--algo=ppo", "--budget=lava=0.1"], ["evaluate", "report"]),
        (["--algo=ppo", "--budget=lava=100"], ["evaluate", "report", "export"]),
    ],
)
def test_train_hints_when_run_report_no_error(project, tmp_path, options, expected_commands):
    game = copy_game(project, tmp_path / "my game", 'add_cost("lava", float(randf() < 0.3))')
    size_options = "--steps=64", "--agents=8", "--processes=1", "--seed=0"
    output = run_cli("train", game, *options, *size_options, "--out=my run", cwd=tmp_path).stdout
    hints = [shlex.split(line) for line in re.findall(r"^  \S*godot-safe-rl (.*)", output, re.MULTILINE)]
    hints = [hint for hint in hints if hint[0] not in INTERACTIVE_COMMANDS]
    assert [hint[0] for hint in hints] == expected_commands, output
    for hint in hints:
        result = run_cli(*hint, cwd=tmp_path)
        assert (result.returncode < 2, "Error:" in result.stderr) == (True, False), result.stderr
