# Every target first sets up a virtual environment in .venv, with the package installed in place.
SYSTEM_PYTHON ?= python3
VENV ?= .venv
PYTHON = $(VENV)/bin/python
SPEECH ?= samples
DEMO = samples/asterisk_itcarlo_01.wav

.PHONY: setup demo test bench paper clean

setup: $(VENV)/with-test

$(VENV)/with-%: pyproject.toml
	test -x $(PYTHON) || $(SYSTEM_PYTHON) -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --editable '.[$*]'
	touch $@

demo: $(VENV)/with-numba
	mkdir -p build
	$(VENV)/bin/rnnadpcm encode -f $(DEMO) build/demo.rna
	$(VENV)/bin/rnnadpcm decode -f build/demo.rna build/demo.wav
	$(VENV)/bin/rnnadpcm compare $(DEMO)
	$(VENV)/bin/rnnadpcm compare -f $(DEMO) --html build/demo.html

test: setup
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(PYTHON) -m pytest -q

bench: $(VENV)/with-bench
	$(PYTHON) -m benchmarks $(OPTIONS) '$(SPEECH)'

paper: setup
	$(PYTHON) -m experiments.paper '$(SPEECH)'

clean:
	rm -rf $(VENV) build dist

include checks/checks.mk
