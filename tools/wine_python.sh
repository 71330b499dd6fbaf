#!/usr/bin/env bash
# Runs the Windows build of Python 3.11 under Wine, on this checkout: tools/wine_python.sh -m pytest
# The first call installs it in WINE_DIRECTORY. It needs wine, micromamba, uv and MinGW's gcc.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
directory=${WINE_DIRECTORY:-$root/.venv/wine}
python_directory=$directory/python

# The overrides stop Wine from downloading Mono and Gecko. Intel's OpenMP aborts on Wine's CPU topology.
export WINEPREFIX=$directory/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" KMP_AFFINITY=disabled

if [ ! -e "$python_directory/python.exe" ]; then
    micromamba create --quiet --yes --platform win-64 --prefix "$python_directory" --channel conda-forge python=3.11
fi
if [ "$root/pyproject.toml" -nt "$directory/installed" ]; then
    uv pip install --quiet --python-platform windows --python-version 3.11 \
        --target "$python_directory/Lib/site-packages" --constraints "$root/constraints.txt" \
        "$root" hypothesis pytest pytest-xdist
    # The checkout's code is used instead, so that an edit needs no installation.
    rm -r "$python_directory/Lib/site-packages/godot_safe_rl"
    x86_64-w64-mingw32-gcc -shared -o "$python_directory/bcryptprimitives.dll" "$root/tools/process_prng.c"
    touch "$directory/installed"
fi
# Under Wine 8, Python does not start if a standard stream is a regular file.
PYTHONPATH="Z:$root/python" wine "$python_directory/python.exe" "$@" </dev/null 2>&1 | cat
