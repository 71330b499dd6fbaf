"""Runs the addon's Python set-up on the engine, with uv's release served on loopback."""

import hashlib
import json
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from uv import find_uv_bin

from support.http_server import serve_directory


@contextmanager
def serve_uv_release(directory):
    """Yield the options that download the installed uv, in an archive with the release's layout."""
    path = directory / "uv.tar"
    with tarfile.open(path, "w") as archive:
        archive.add(find_uv_bin(), "uv-x86_64-unknown-linux-gnu/uv")
    with serve_directory(directory) as url:
        yield {"url": f"{url}/{path.name}", "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def run_setup(engine, project, environment, *, url, **options):
    """Return the set-up's outcome, fractions and lines, and the trainer's command after it."""
    script = Path(__file__).with_name("run_setup.gd")
    argument = quote(json.dumps({"url": url, **options}))
    result = subprocess.run(
        [engine, "--headless", "--path", project, "--script", script, "--", argument],
        env={name: str(value) for name, value in environment.items()},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert "SCRIPT ERROR" not in result.stderr, result.stderr
    return json.loads(result.stdout.splitlines()[-1])
