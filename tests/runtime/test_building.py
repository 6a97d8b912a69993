"""What a wheel holds, and that no kernel is missed or run stale."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import llvmlite
import llvmlite.binding as llvm
import pytest
from conftest import ROOT, SAMPLES

from rnnadpcm.encoder.waveform.noise_plan import FIT_FILTERS
from rnnadpcm.runtime import sources
from rnnadpcm.runtime.building import declared_kernels

WITHOUT_NUMBA = "import sys; sys.modules['numba'] = None\n"
FIT = "import numpy, rnnadpcm.encoder.waveform.noise_plan as plan\n"
FIT += "print(plan.fit_filters(0.5 ** numpy.arange(17.0)[None])[1].round(2))"


def python(code, package, *arguments):
    """Run code on a copy of the package, with a cache of its own."""
    environment = os.environ | {"PYTHONPATH": str(package), "RNNADPCM_CACHE": str(package / "cache")}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=environment, cwd=package, capture_output=True, text=True, timeout=300)


def test_every_kernel_that_the_source_names_is_found():
    """The fixture in conftest.py also catches a family of which only some members are found."""
    text = "".join(path.read_text("utf-8") for path in sources.PACKAGE.rglob("*.py"))
    named = set(re.findall(r'[kK]ernel\(\s*[\w."]+,\s*"(\w+)"', text))
    assert FIT_FILTERS.name in named
    assert named <= {kernel.name for kernel in declared_kernels()}


def test_a_kernel_is_keyed_on_every_file_that_python_imports_for_it():
    modules = sorted({name for kernel in declared_kernels() for name in (kernel.module, kernel.predictor) if name})
    script = """if True:
        import importlib, sys, rnnadpcm
        always = set(sys.modules)
        for name in sys.argv[1:]:
            for old in [old for old in sys.modules.keys() - always if old.startswith("rnnadpcm.")]:
                del sys.modules[old]
            importlib.import_module(name)
            print(*(new for new, module in sys.modules.items() if new.startswith("rnnadpcm.")
                    and new not in always and not hasattr(module, "__path__")))"""
    lines = subprocess.check_output([sys.executable, "-c", script, *modules], text=True, cwd=ROOT).splitlines()
    for module, line in zip(modules, lines, strict=True):
        assert sources.files_of([module, *line.split()]) == sources.files_of([module])


def test_an_edit_recompiles_the_kernels_that_are_made_from_it_and_no_others(tmp_path):
    shutil.copytree(sources.PACKAGE, tmp_path / "rnnadpcm", ignore=shutil.ignore_patterns("__pycache__"))
    script = """from rnnadpcm.runtime.building import *
for kernel in declared_kernels(): print(kernel.recipe().file_name())"""
    before = set(python(script, tmp_path).stdout.split())
    assert before == {kernel.recipe().file_name() for kernel in declared_kernels()}
    with (tmp_path / "rnnadpcm/encoder/kernels/beam.py").open("a") as file:
        file.write("\n")
    changed = before - set(python(script, tmp_path).stdout.split())
    assert changed == {name for name in before if name.startswith("search_with")} != set()


def test_an_edit_during_a_run_does_not_get_the_old_name(tmp_path):
    shutil.copytree(sources.PACKAGE, tmp_path / "rnnadpcm", ignore=shutil.ignore_patterns("__pycache__", "built"))
    script = """from rnnadpcm.encoder.waveform.noise_plan import FIT_FILTERS
FIT_FILTERS.recipe().fingerprint()
print("# An edit.", file=open("rnnadpcm/encoder/kernels/filter_fit.py", "a"), flush=True)
"""
    assert "start it again" in python(script + FIT, tmp_path).stderr
    assert {path.suffix for path in (tmp_path / "cache").iterdir()} <= {".lock"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """An unpacked wheel, made from the sdist. The kernels come from the cache, where other tests have left them."""
    folder = tmp_path_factory.mktemp("wheel")

    def build(target, source):
        command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
        subprocess.run(command, cwd=source, check=True, capture_output=True)

    build("sdist", ROOT)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "source")
    build("wheel", next((folder / "source").iterdir()))
    with zipfile.ZipFile(next(folder.glob("*-py3-none-any.whl"))) as archive:
        archive.extractall(folder / "installed")
    return folder / "installed"


def test_the_wheel_has_every_kernel_for_any_cpu(wheel):
    built = list((wheel / "rnnadpcm/runtime/built").iterdir())
    assert {path.name for path in built} == {kernel.recipe().file_name() for kernel in declared_kernels()}
    for path in built:
        assert not re.search(r"llvm\.(x86|aarch64)|target-(cpu|features)", str(llvm.parse_bitcode(path.read_bytes())))
    needs = re.findall(r"Requires-Dist: (.*)", next(wheel.glob("*.dist-info/METADATA")).read_text("utf-8"))
    assert "llvmlite>=" + llvmlite.__version__.rpartition(".")[0] in needs
    assert all("extra ==" in need for need in needs if need.startswith("numba"))


def test_the_wheel_codes_without_numba(wheel):
    command = WITHOUT_NUMBA + "from rnnadpcm.cli import main; main()"
    for arguments in ("encode", SAMPLES / "asterisk_itcarlo_01.wav", "a.rna"), ("decode", "a.rna", "a.wav"):
        result = python(command, wheel, *arguments, "--quiet")
        assert (result.returncode, result.stderr) == (0, "")
    assert (wheel / "a.wav").stat().st_size > 100_000
    result = python(command, wheel, "compare", "a.wav", "--html", "a.html", "--quiet")
    assert (result.returncode, result.stderr) == (0, "")
    assert "AudioContext" in (wheel / "a.html").read_text("utf-8")


def test_a_kernel_that_is_edited_after_the_build_is_not_run_stale(wheel, tmp_path):
    shutil.copytree(wheel / "rnnadpcm", tmp_path / "rnnadpcm")
    assert python(WITHOUT_NUMBA + FIT, tmp_path).stdout == "[0.75]\n"
    with (tmp_path / "rnnadpcm/encoder/kernels/filter_fit.py").open("a") as file:
        file.write("\n@kernel\ndef fit_filters(correlations, taps, residuals):\n    residuals[0] = 7\n")
    assert "pip install 'rnnadpcm[numba]'" in python(WITHOUT_NUMBA + FIT, tmp_path).stderr
    assert python(FIT, tmp_path).stdout == "[7.]\n"
