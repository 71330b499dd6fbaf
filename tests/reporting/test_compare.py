"""`compare`, and the report of what it trained."""

import csv
import json
import os
import shutil
import signal
import subprocess
from html.parser import HTMLParser

import pytest
from matplotlib.image import imread

from support.cli import CLI_COMMAND, run_cli
from support.processes import wait_until

pytestmark = [pytest.mark.linux, pytest.mark.slow]

# Markup, a formula and mathtext at once.
COST_NAME = "=<img src=x>$\\név$"


@pytest.fixture(scope="module")
def resumed_comparison(project, tmp_path_factory):
    """The output directory and command of a comparison that was interrupted once and resumed."""
    directory = tmp_path_factory.mktemp("compare")
    game = shutil.copytree(project, directory / "game", ignore=shutil.ignore_patterns(".godot"))
    script = game / "cases" / "corridor.gd"
    script.write_text(script.read_text().replace('"heat"', json.dumps(COST_NAME)))
    output_directory = directory / "a sweep"
    options = "--method=penalty=3", "--method=ppo-callback", "--seeds=2", "--budget", f"{COST_NAME}=2"
    command = (
        "compare",
        game,
        *options,
        "--steps=30000",
        "--agents=32",
        "--episodes=128",
        "--out",
        output_directory,
    )
    with subprocess.Popen([*CLI_COMMAND, *command], stdout=subprocess.PIPE, text=True) as interrupted:
        while "Finished" not in interrupted.stdout.readline():
            assert interrupted.poll() is None
        wait_until(lambda: len(list(output_directory.glob("*/checkpoint.safetensors"))) > 2)
        interrupted.send_signal(signal.SIGINT)
    finished = {path: path.stat().st_mtime_ns for path in output_directory.glob("*/evaluation.json")}
    assert (interrupted.returncode, 0 < len(finished) < 4) == (130, True)
    resumed = run_cli(*command)
    assert resumed.returncode == 0, resumed.stderr
    assert f"of which {len(finished)} are finished" in resumed.stdout
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    return output_directory, command


def test_compare_after_interrupt_resumes_and_rejects_changed_settings(resumed_comparison):
    output_directory, command = resumed_comparison
    assert len(list(output_directory.glob("*/evaluation.json"))) == 4
    assert any(len(list(logs.iterdir())) == 2 for logs in output_directory.glob("*/tensorboard"))
    assert "other settings (steps)" in run_cli(*command, "--steps=60000").stderr
    assert "Did you mean 'penalty'" in run_cli("compare", "--method=penality=1").stderr


def test_report_as_json_and_csv_matches_audits_and_escapes_formulas(resumed_comparison, tmp_path):
    output_directory, _ = resumed_comparison
    assert run_cli("report", output_directory, "--out", tmp_path / "n.json").returncode == 0
    runs = json.loads((tmp_path / "n.json").read_text())["runs"]
    rows = list(
        csv.DictReader((output_directory / "report.csv").read_text(encoding="utf-8-sig").splitlines())
    )
    assert [row["method"] for row in rows] == ["penalty=3"] * 2 + ["ppo-callback"] * 2
    for run, row in zip(runs, rows, strict=True):
        audit = json.loads((output_directory / run["run"] / "evaluation.json").read_text())
        assert run["audit"] == audit
        assert (row["cost"], float(row["mean"])) == (f"'{COST_NAME}", audit["costs"][COST_NAME]["mean"])


class PageParser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text.append(data.strip())


@pytest.mark.screen
def test_report_page_in_chromium_renders_without_external_resources(resumed_comparison, tmp_path):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={tmp_path}/user",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    flags += ["--window-size=1200,1800", f"--screenshot={tmp_path}/page.png", "--dump-dom"]
    address = (resumed_comparison[0] / "report.html").as_uri()
    page = PageParser(
        subprocess.run(["chromium", *flags, address], capture_output=True, text=True, timeout=90).stdout
    )
    assert {f"Cost: {COST_NAME}", "λ, in reward per unit of cost", "Diagnosis", "ppo-callback"} <= set(
        page.text
    )
    # The two charts of the audited costs need a policy that incurs some, which depends on the selection.
    paths = resumed_comparison[0].glob("*/evaluation.json")
    has_cost = any(json.loads(path.read_bytes())["costs"][COST_NAME]["mean"] for path in paths)
    assert page.tags.count("svg") >= 5 + 2 * has_cost
    assert ("img" in page.tags, "script" in page.tags) == (False, False)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    # The second method's orange is drawn in curves, and not only in its few swatches.
    pixels = imread(tmp_path / "page.png")[..., :3] * 255
    assert (abs(pixels - [0xE6, 0xAB, 0x02]).max(axis=2) < 40).sum() > 1000
