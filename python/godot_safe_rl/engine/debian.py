"""Godot 4 from Debian's signed packages, unpacked privately: no root, and no change to the system.

Debian 12 and 13 ship only Godot 3. The next release's build needs its own glibc, so the engine is
unpacked with everything that it depends on, and patched to load from there.
"""

import getpass
import platform
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import track

from godot_safe_rl.errors import UsageError

SUITE = "forky"
DIRECTORY_NAME = f"debian-{SUITE}"
DESCRIPTION = f"Godot 4 from Debian {SUITE}"

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Mesa is included because the system's graphics libraries are incompatible with the newer glibc.
# The official export templates do not match this build, so Debian's template is included.
_PACKAGES = ("godot", "godot-template-release", "patchelf", "libgl1", "libglx-mesa0", "libgl1-mesa-dri")


def is_available() -> bool:
    with suppress(OSError):
        is_debian = platform.freedesktop_os_release()["ID"] == "debian"
        return is_debian and _KEYRING.exists() and shutil.which("apt-get") is not None
    return False


def get_executable_path(directory: Path) -> Path:
    return directory / "usr" / "bin" / "godot"


def install_engine(directory: Path) -> None:
    console = Console(stderr=True)
    with tempfile.TemporaryDirectory() as temp_directory:
        with console.status("Downloading packages"):
            packages = _download_packages(Path(temp_directory))
        for package in track(packages, "Unpacking", console=console):
            _run_command("dpkg-deb", "--extract", package, directory)
    _relocate_binaries(directory)


def _download_packages(temp_directory: Path) -> list[Path]:
    """Run apt as if nothing were installed, with all of its state under `temp_directory`."""
    sources = _run_command("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    mirror = next((uri for uri in sources if uri.endswith("/debian/")), None)
    if mirror is None:
        raise UsageError("apt has no Debian mirror. Try `godot-safe-rl engine --official`.")
    (temp_directory / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {mirror} {SUITE} main\n")
    (temp_directory / "status").touch()
    for name in ("empty", "lists/partial", "archives/partial"):
        (temp_directory / name).mkdir(parents=True)
    options = {
        "Dir::Etc::SourceList": temp_directory / "sources.list",
        "Dir::Etc::SourceParts": temp_directory / "empty",
        "Dir::Etc::PreferencesParts": temp_directory / "empty",
        "Dir::State::Lists": temp_directory / "lists",
        "Dir::State::status": temp_directory / "status",
        "Dir::Cache": temp_directory,
        "Debug::NoLocking": "true",
        "APT::Default-Release": "",
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": getpass.getuser(),
    }
    apt = ["apt-get", "--yes", *(f"--option={name}={value}" for name, value in options.items())]
    _run_command(*apt, "update", "--error-on=any")
    _run_command(*apt, "install", "--download-only", *_PACKAGES)
    return sorted(temp_directory.glob("archives/*.deb"))


def _relocate_binaries(directory: Path) -> None:
    libraries = next(directory.glob("usr/lib/*-linux-gnu*/libc.so.6")).parent
    loader = next(path for path in directory.glob("usr/lib/**/ld-linux-*") if not path.is_symlink())
    patchelf = (loader, "--library-path", libraries, directory / "usr" / "bin" / "patchelf")
    # The older DT_RPATH is inherited by what the engine opens at run time, unless a library has its own.
    rpath = f"{libraries}:{libraries / 'pulseaudio'}"
    for program in (
        get_executable_path(directory),
        get_executable_path(directory).with_name("godot-template-release"),
    ):
        _run_command(*patchelf, "--set-interpreter", loader, "--force-rpath", "--set-rpath", rpath, program)
    for library in libraries.glob("*.so*"):
        if (
            not library.is_symlink()
            and _run_command(*patchelf, "--print-rpath", library, check=False).strip()
        ):
            _run_command(*patchelf, "--remove-rpath", library)


def _run_command(*command: str | Path, check: bool = True) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if check and result.returncode != 0:
        raise UsageError(
            f"Could not fetch Godot from Debian: {Path(command[0]).name} failed.\n{result.stderr.strip()}\n"
            "Try `godot-safe-rl engine --official`, or pass --godot PATH."
        )
    return result.stdout
