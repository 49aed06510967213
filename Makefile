PYTHON ?= python3
# Extras of setup.py to install beside `dev`, as in `make setup EXTRAS=gpu`.
EXTRAS ?=
BIN := .venv/bin
INSTALLED := .venv/.installed$(if $(EXTRAS),-$(EXTRAS))
# One thread a process: tiny models gain nothing from more, and the processes would compete.
# Nor do they repay the time that XLA spends on optimising them.
TINY := TF_NUM_INTRAOP_THREADS=1 OMP_NUM_THREADS=1 XLA_FLAGS='--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true'
# The files keep their order, or the slowest, which have few tests, would start last.
PYTEST := $(TINY) $(BIN)/pytest --dist=loadfile --no-loadscope-reorder

.PHONY: setup quickstart test test-external test-gpu lint lock peer

setup: $(INSTALLED)

$(INSTALLED): setup.py requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else "tfnli needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev$(EXTRAS:%=,%)]'
	@# Already there, except on Apple Silicon: see setup.py.
	$(BIN)/pip install --quiet --constraint requirements.lock --no-deps spektral
	$(BIN)/python trainers/install_spacy_pipeline.py
	@touch $@

quickstart: setup
	$(BIN)/tfnli train --flagfile=trainers/flags/quickstart.cfg
	$(BIN)/tfnli export --model=runs/quickstart --export_dir=exports/quickstart
	$(BIN)/tfnli predict --model=exports/quickstart --data=trainers/quickstart_pairs.csv

# Three workers even on two cores, since many tests wait for a server or a child process.
test: setup
	$(PYTEST) --numprocesses=3

# Downloads models. TFNLI_DATA_DIR and TFNLI_SERVER_PYTHON enable more: see docs/development.md.
test-external: setup
	$(PYTEST) --numprocesses=auto --maxprocesses=4 -m external -rs

# Compares each layer, each preset and training on this machine's GPUs with the CPU, and prints
# their speed. It fails without a GPU. `make test` runs the same checks on two logical CPUs.
test-gpu:
	@command -v nvidia-smi >/dev/null || { echo "This machine has no NVIDIA GPU: nvidia-smi was not found."; exit 1; }
	$(MAKE) setup EXTRAS=gpu
	$(BIN)/pytest --gpu --capture=no tests/devices/checks.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	$(BIN)/pip freeze --exclude-editable --exclude en_core_web_sm > requirements.lock

# The benchmarks' peers. They never share an environment with tfnli.
peer:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet --requirement benchmarks/peer_requirements.txt
