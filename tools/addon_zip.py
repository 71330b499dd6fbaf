"""Builds the addon as a zip that Godot's Asset Library, or its Import button, installs.

It carries the trainer's wheel, which the dock's set-up installs.

python tools/addon_zip.py dist
"""

import shutil
import sys
import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    builder = WheelBuilder(str(ROOT))
    name = f"godot-safe-rl-addon-{builder.metadata.version}"
    with tempfile.TemporaryDirectory() as temporary_directory:
        # The Import button keeps an archive's top directory, and a download drops any but `addons`.
        addon = shutil.copytree(ROOT / "addons/safe_rl", Path(temporary_directory, "addons/safe_rl"))
        shutil.copy(ROOT / "LICENSE", addon)
        [wheel] = builder.build(directory=str(addon / "setup" / "wheel"), versions=["standard"])
        Path(wheel).with_name(".gdignore").touch()
        archive_stem = str(Path(sys.argv[1], name).resolve())
        print(shutil.make_archive(archive_stem, "zip", temporary_directory, "addons"))
