#!/bin/sh
# Compiles the kernels and decodes the golden streams with an arm64 Python and arm64 wheels, under qemu-user.
# Usage: aarch64.sh PYTHON_WITH_UV FOLDER
set -eu
python=$1 folder=$PWD/$2 version=3.14

if [ ! -d "$folder" ]; then
    micromamba create --quiet --yes --prefix "$folder" --platform linux-aarch64 --channel conda-forge \
        "python=$version" sysroot_linux-aarch64
fi
"$python" -m uv pip install --quiet --only-binary :all: --requirements pyproject.toml \
    --python-platform aarch64-manylinux_2_28 --python-version $version --target "$folder/lib/python$version/site-packages"

# Python takes this script for its executable, so the compiler's process is emulated too.
cat > "$folder/bin/emulated" <<END
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L "$folder/aarch64-conda-linux-gnu/sysroot" -0 "\$0" "$folder/bin/python" "\$@"
END
chmod +x "$folder/bin/emulated"

export PYTHONPATH="$PWD" RNNADPCM_CACHE="$folder/kernels"
"$folder/bin/emulated" tests/golden/verify.py
"$folder/bin/emulated" tests/golden/verify.py --flush-to-zero
