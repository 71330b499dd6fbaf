import hashlib
import zipfile

import pytest

from godot_safe_rl import UsageError
from godot_safe_rl.engine import official
from godot_safe_rl.engine.discovery import find_engine
from support.fake_engine import create_fake_engine
from support.http_server import serve_directory

pytestmark = pytest.mark.linux


@pytest.fixture
def checksum_file(no_installed_engine, monkeypatch, tmp_path):
    """Serves a release on loopback, and yields the path of its checksum file."""
    server_root = tmp_path / "site"
    server_root.mkdir()
    program = create_fake_engine(official.get_executable_path(server_root), "4.6.3.stable.official")
    archive = server_root / f"{program.name}.zip"
    with zipfile.ZipFile(archive, "w") as file:
        file.write(program, program.name)
    checksum_path = server_root / "SHA512-SUMS.txt"
    checksum_path.write_text(
        f"{'0' * 128}  other.zip\n{hashlib.sha512(archive.read_bytes()).hexdigest()}  {archive.name}\n"
    )
    with serve_directory(server_root) as url:
        monkeypatch.setattr(official, "RELEASE_URL", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield checksum_path


def test_find_engine_prefers_argument_then_variable_then_path(
    engine, no_installed_engine, monkeypatch, tmp_path
):
    on_path = create_fake_engine(tmp_path / "godot4", "4.5.stable")
    create_fake_engine(tmp_path / "godot", "3.5.stable")
    assert find_engine() == on_path
    monkeypatch.setenv("GODOT", str(engine))
    assert find_engine() == engine
    assert find_engine(on_path) == on_path


@pytest.mark.parametrize(
    ("version", "cause"),
    [("3.5.2.stable.official", "is Godot 3.5"), ("4.2.stable", "is Godot 4.2"), ("hello", "does not run as")],
)
def test_find_engine_with_unsupported_program_names_the_cause(tmp_path, version, cause):
    with pytest.raises(UsageError, match=cause):
        find_engine(create_fake_engine(tmp_path / "godot", version))


def test_find_engine_with_none_installed_downloads_once(checksum_file, capsys, tmp_path):
    fetched = find_engine()
    assert fetched.is_relative_to(tmp_path / "cache")
    assert "Fetching the official Godot" in capsys.readouterr().err
    checksum_file.unlink()
    assert find_engine() == fetched


@pytest.mark.parametrize("name", ["other.zip", f"{official._get_build_name()}.zip"])
def test_find_engine_with_wrong_checksum_discards_download(checksum_file, tmp_path, name):
    checksum_file.write_text(f"{'0' * 128}  {name}\n")
    with pytest.raises(UsageError, match=r"checksum|SHA512 hash"):
        find_engine()
    assert not list((tmp_path / "cache").rglob("Godot*"))
