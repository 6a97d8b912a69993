#!/bin/sh
# Decodes the golden streams under another Python, with the oldest or the newest dependencies that pyproject.toml admits.
# Usage: versions.sh PYTHON_WITH_UV FOLDER PYTHON_VERSION lowest-direct|highest
# FOLDER/bin/python can then run the whole test suite.
set -eu
python=$1 folder=$PWD/$2 version=$3 resolution=$4

rm -rf "$folder"
micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "python=$version"
install() { "$python" -m uv pip install --quiet --python "$folder/bin/python" "$@"; }
install --resolution "$resolution" --only-binary :all: --requirements pyproject.toml --extra plot --extra cluster
install hypothesis pytest
install --no-deps --editable .
RNNADPCM_CACHE=$folder/kernels "$folder/bin/python" tests/golden/verify.py
