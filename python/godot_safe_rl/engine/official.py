"""The Godot project's own release build, checked against its published SHA-512."""

import platform
import shutil
import tempfile
from pathlib import Path

from godot_safe_rl.errors import UsageError

VERSION = "4.6.3-stable"
DIRECTORY_NAME = f"official-{VERSION}"
DESCRIPTION = f"the official Godot {VERSION}"
RELEASE_URL = f"https://github.com/godotengine/godot-builds/releases/download/{VERSION}"

_BUILDS = {
    ("Linux", "x86_64"): "linux.x86_64",
    ("Linux", "aarch64"): "linux.arm64",
    ("Windows", "AMD64"): "win64.exe",
    ("Windows", "ARM64"): "windows_arm64.exe",
    ("Darwin", "x86_64"): "macos.universal",
    ("Darwin", "arm64"): "macos.universal",
}


def get_executable_path(directory: Path) -> Path:
    return directory / (
        "Godot.app/Contents/MacOS/Godot" if platform.system() == "Darwin" else _get_build_name()
    )


def install_engine(directory: Path) -> None:
    import pooch  # Slow to import, and only needed once.

    archive = f"{_get_build_name()}.zip"
    pooch.get_logger().setLevel("WARNING")
    with tempfile.TemporaryDirectory() as download_directory:
        try:
            checksum_path = Path(
                pooch.retrieve(f"{RELEASE_URL}/SHA512-SUMS.txt", None, path=download_directory)
            )
            fields = checksum_path.read_text(encoding="utf-8").split()
            digest = dict(zip(fields[1::2], fields[::2], strict=False)).get(archive)
            if digest is None:
                raise ValueError(f"the release lists no checksum for {archive}")
            archive_path = pooch.retrieve(
                f"{RELEASE_URL}/{archive}", f"sha512:{digest}", path=download_directory, progressbar=True
            )
        except (OSError, ValueError) as error:
            raise UsageError(f"Could not fetch Godot: {error}\nInstall it, and pass --godot PATH.") from error
        shutil.unpack_archive(archive_path, directory, "zip")
    get_executable_path(directory).chmod(0o755)


def _get_build_name() -> str:
    system = platform.system(), platform.machine()
    if system not in _BUILDS:
        raise UsageError(f"Godot has no official build for {' '.join(system)}. Pass --godot PATH.")
    return f"Godot_v{VERSION}_{_BUILDS[system]}"
