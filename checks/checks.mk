# The checks that are too slow for every commit (docs/reliability.md). The Makefile provides PYTHON and `setup`.

CHECKS := build/checks
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15
# Folders of audio files, each with an EXPECTED.tsv (checks/inputs.py).
INPUTS ?=
# Folders of recordings: one of calls and one of full-band speech try the pauses and the split.
SOAK_FOLDERS ?= samples
SOAK_HOURS ?= 10
FUZZ_SECONDS ?= 600
FUZZERS := fuzz-stream fuzz-packets fuzz-flac fuzz-wav fuzz-model

.PHONY: check-wheel check-oldest check-newest check-aarch64 check-windows check-inputs fuzz $(FUZZERS)

# One wheel, built here, must serve every platform.
check-wheel: setup
	$(PYTHON) -m pip install --quiet uv
	rm -rf $(CHECKS)/wheel
	$(PYTHON) -m uv build --quiet --wheel --out-dir $(CHECKS)/wheel

check-oldest: check-wheel
	checks/versions.sh $(PYTHON) $(CHECKS)/wheel/*.whl $(CHECKS)/oldest $(OLDEST_PYTHON) lowest-direct

check-newest: check-wheel
	checks/versions.sh $(PYTHON) $(CHECKS)/wheel/*.whl $(CHECKS)/newest $(NEWEST_PYTHON) highest

check-aarch64: check-wheel
	checks/aarch64.sh $(PYTHON) $(CHECKS)/wheel/*.whl $(CHECKS)/aarch64

check-windows: check-wheel
	checks/windows.sh $(PYTHON) $(CHECKS)/wheel/*.whl $(CHECKS)/windows $(INPUTS)

check-inputs: setup
	$(PYTHON) checks/inputs.py $(INPUTS)
	$(PYTHON) checks/inputs.py --without-av $(INPUTS)

fuzz: $(FUZZERS)

$(FUZZERS): fuzz-%: setup
	$(PYTHON) -m pip install --quiet atheris
	mkdir -p $(CHECKS)
	$(PYTHON) checks/fuzz_$*.py -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(CHECKS)/$*-

.PHONY: soak
soak: setup
	$(PYTHON) checks/soak.py --hours $(SOAK_HOURS) $(SOAK_FOLDERS)
