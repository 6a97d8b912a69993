#!/usr/bin/env bash
# Installs the wheel and decodes the golden streams with Windows's Python and wheels, under Wine.
# Then it runs inputs.py on any folders of inputs.
# Usage: windows.sh PYTHON_WITH_UV WHEEL FOLDER [FOLDER_OF_INPUTS...]
set -euo pipefail
# From 3.12 on, Python's `platform` module makes a call that Wine 8 lacks.
python=$1 wheel=$2 folder=$PWD/$3 version=3.11
shift 3

if [ ! -d "$folder" ]; then
    micromamba create --quiet --yes --prefix "$folder" --platform win-64 --channel conda-forge "python=$version"
fi
"$python" -m uv pip install --quiet --only-binary :all: --reinstall-package rnnadpcm "${wheel}[av]" \
    --python-platform x86_64-pc-windows-msvc --python-version $version --target "$folder/Lib/site-packages"

# The C runtime is Microsoft's own, which comes with this Python.
export WINEPREFIX="$folder-wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
export RNNADPCM_CACHE="Z:$folder/kernels"
# Under Wine, Python cannot start if its output is a file.
wine "$folder/python.exe" tests/golden/verify.py 2>&1 | cat
wine "$folder/python.exe" tests/golden/verify.py --flush-to-zero 2>&1 | cat
if [ $# -gt 0 ]; then
    wine "$folder/python.exe" checks/inputs.py "$@" 2>&1 | cat
    wine "$folder/python.exe" checks/inputs.py --without-av "$@" 2>&1 | cat
fi
