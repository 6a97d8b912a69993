#!/bin/sh
# Tries the wheel under another Python, with the oldest or the newest dependencies that pyproject.toml admits.
# Usage: versions.sh PYTHON_WITH_UV WHEEL FOLDER PYTHON_VERSION lowest-direct|highest
# FOLDER/bin/python can then run the whole test suite.
set -eu
python=$1 wheel=$2 folder=$PWD/$3 version=$4 resolution=$5

rm -rf "$folder"
micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "python=$version"
install() { "$python" -m uv pip install --quiet --python "$folder/bin/python" "$@"; }
install --resolution "$resolution" --only-binary :all: --requirements pyproject.toml --extra numba --extra plot --extra cluster
install hatchling hypothesis pytest
install --no-deps "$wheel"
RNNADPCM_CACHE=$folder/kernels "$folder/bin/python" tests/golden/verify.py
