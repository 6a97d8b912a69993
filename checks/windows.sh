#!/bin/sh
# Compiles the kernels and decodes the golden streams with Windows's Python and wheels, under Wine.
# Usage: windows.sh PYTHON_WITH_UV FOLDER
set -eu
# From 3.12 on, Python's `platform` module makes a call that Wine 8 lacks.
python=$1 folder=$PWD/$2 version=3.11

if [ ! -d "$folder" ]; then
    micromamba create --quiet --yes --prefix "$folder" --platform win-64 --channel conda-forge "python=$version"
fi
"$python" -m uv pip install --quiet --only-binary :all: --requirements pyproject.toml \
    --python-platform x86_64-pc-windows-msvc --python-version $version --target "$folder/Lib/site-packages"

# The C runtime is Microsoft's own, which comes with this Python.
export WINEPREFIX="$folder-wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
export PYTHONPATH="Z:$PWD" RNNADPCM_CACHE="Z:$folder/kernels"
wine "$folder/python.exe" tests/golden/verify.py
wine "$folder/python.exe" tests/golden/verify.py --flush-to-zero
