#!/bin/sh
# Installs the wheel and decodes the golden streams with an arm64 Python and arm64 wheels, under qemu-user.
# Usage: aarch64.sh PYTHON_WITH_UV WHEEL FOLDER
set -eu
python=$1 wheel=$2 folder=$PWD/$3 version=3.14

if [ ! -d "$folder" ]; then
    micromamba create --quiet --yes --prefix "$folder" --platform linux-aarch64 --channel conda-forge \
        "python=$version" sysroot_linux-aarch64
fi
"$python" -m uv pip install --quiet --only-binary :all: --reinstall-package rnnadpcm "$wheel" \
    --python-platform aarch64-manylinux_2_28 --python-version $version --target "$folder/lib/python$version/site-packages"

# Python takes this script for its executable, so its child processes are emulated too.
cat > "$folder/bin/emulated" <<END
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L "$folder/aarch64-conda-linux-gnu/sysroot" -0 "\$0" "$folder/bin/python" "\$@"
END
chmod +x "$folder/bin/emulated"

export RNNADPCM_CACHE="$folder/kernels"
"$folder/bin/emulated" tests/golden/verify.py
"$folder/bin/emulated" tests/golden/verify.py --flush-to-zero
