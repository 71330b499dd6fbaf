"""Settings from TOML files and flags."""

import json

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from godot_safe_rl import UsageError
from godot_safe_rl.cli import app
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training import sweep
from support.cli import run_cli


class InterceptedCallError(Exception):
    pass


def raise_intercepted(*arguments):
    raise InterceptedCallError(*arguments)


def parse_train_config(directory, text, *flags, encoding="utf-8"):
    """Return the output directory and the record that `train` passes to `RunDirectory.create`."""
    (directory / "settings.toml").write_bytes(text.encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RunDirectory, "create", raise_intercepted)
        result = CliRunner().invoke(app, ["train", *flags, "--config", str(directory / "settings.toml")])
    if isinstance(result.exception, SystemExit):
        raise UsageError(result.output.partition("Error:")[2])
    if not isinstance(result.exception, InterceptedCallError):
        raise result.exception
    return result.exception.args


def test_config_with_zero_width_joiner_is_accepted(tmp_path):
    name = "\U0001f469\u200d\U0001f680"
    assert parse_train_config(tmp_path, f"out = '{name}'")[0] == tmp_path / name


@pytest.mark.slow
def test_config_with_bom_and_crlf_trains_and_flags_override_it(project, tmp_path):
    text = f"game = '{project}'\nout = 'futás 1'\nsteps = 2e3\nseed = 1\nepisodes = 8\n"
    text += "[budget]\nheat = '5 % of steps'\n"
    (tmp_path / "a beállítás.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    result = run_cli("train", "--config", tmp_path / "a beállítás.toml", "--seed=2", "--agents=8")
    assert "2,000 steps, with 8 agents and seed 2" in result.stdout, result.stderr
    assert json.loads((tmp_path / "futás 1" / "run.json").read_text())["budgets"] == {"heat": "5% of steps"}


def test_budget_flag_with_config_replaces_only_named_budget(tmp_path):
    text = "policy_name = 'a'\nbudget = {hazard = 5, speed = 1.5}"
    settings = parse_train_config(tmp_path, text, "--budget", "hazard = 7")[1].settings
    assert (settings.budget, settings.policy_name) == (("speed=1.5", "hazard = 7"), "a")


def test_compare_config_with_lists_creates_every_combination(tmp_path, monkeypatch):
    (tmp_path / "s.toml").write_text(
        "method = ['cpo', 'penalty=2']\nseeds = 2\nbudget.hazard = [2, 5]\nbudget.speed = 1"
    )
    monkeypatch.setattr(sweep, "run_jobs", raise_intercepted)
    jobs = CliRunner().invoke(app, ["compare", "--config", str(tmp_path / "s.toml")]).exception.args[0]
    names = [job.run_directory.path.name for job in jobs]
    assert (len(set(names)), names[-1]) == (8, "penalty-2_hazard-5_speed-1_seed-1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stpes = 5", "unknown key 'stpes'. Did you mean 'steps'"),
        ("[budgets]\nhazard = 5", "Did you mean 'budget'"),
        ("[budget]\nhazard = 0,5", "line 2.*take a point"),
        ("[budget]\nhazard = 5 %", "line 2.*takes quotes"),
        ("steps = 2.5", "--steps"),
        ("steps = [1, 2]", "steps takes one value"),
        ("algo = 'CPPO'", "cpo"),
        ("# " + "x" * (1 << 20), "limit of 1 MiB"),
    ],
    ids=range(8),
)
def test_config_with_invalid_entry_reports_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_train_config(tmp_path, text)


def test_config_in_utf_16_reports_encoding(tmp_path):
    with pytest.raises(UsageError, match="not UTF-8"):
        parse_train_config(tmp_path, "steps = 5", encoding="utf-16")


VALUES = st.sampled_from(
    ["1", "-1", "1e99", "nan", "true", "''", "'~x'", '"\\u0000"', "[]", "[[1]]", "{a = 1}", "2027-01-01"]
)
KEYS = st.sampled_from(
    ["game", "out", "steps", "seed", "budget", "cap", "algo", "watch", "godot", "port", "config"]
)


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_config_with_arbitrary_values_is_applied_or_rejected_with_message(tmp_path_factory, values):
    directory = tmp_path_factory.getbasetemp()
    text = "\n".join(f"{key} = {value}" for key, value in values.items())
    try:
        output_directory, record = parse_train_config(directory, text)
    except UsageError as error:
        message = str(error)
    else:
        parsed = tomli.loads(text)
        settings = record.settings
        assert settings.steps == parsed.get("steps") != 0
        assert settings.seed == parsed.get("seed", settings.seed) >= 0
        assert settings.algo.value == parsed.get("algo", "auto")
        assert (output_directory is None) == ("out" not in parsed)
        assert output_directory is None or output_directory.is_relative_to(directory)
        assert (record.game is None) == ("game" not in parsed)
        assert bool(settings.budget) == (parsed.get("budget", []) != [])
        assert bool(settings.cap) == (parsed.get("cap", []) != [])
        return
    assert any(key in message for key in values), message


@pytest.mark.parametrize(
    ("budget", "cause"),
    [("Heat = 5", "Did you mean 'heat'"), ("5 %", "Say of what"), ("0,5", "with a point")],
)
@pytest.mark.slow
def test_budget_flag_with_typo_exits_2_with_cause(project, budget, cause):
    result = run_cli("check", project, "--budget", budget, "--episodes=64")
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False)


def test_config_tables_give_arguments_parameters_and_presets(tmp_path):
    text = """game-arg = ["--level=2"]
[set]
gamma = 0.5
net_arch = [32, 32]
[parameter]
wind = "0 then 1 to 2"
[preset.bold]
lava = 35
goal = "at least 90% of episodes"
"""
    settings = parse_train_config(tmp_path, text, "--set=gamma=0.9")[1].settings
    assert settings.get_algorithm_arguments() == {"gamma": 0.9, "net_arch": [32, 32]}
    assert (settings.game_arg, settings.parameter) == (("--level=2",), ("wind=0 then 1 to 2",))
    assert settings.preset == ("bold: lava=35, goal=at least 90% of episodes",)
