# Every target sets up .venv first, if need be. Choose the interpreter with PYTHON=python3.12.
PYTHON ?= python3
VENV ?= .venv
LOWEST_VENV ?= .venv-lowest
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: install demo test test-layers test-cuda test-slurm test-lowest lint docs

install: $(READY)

# torch goes first, so that no other package chooses its version.
$(READY): pyproject.toml setup.py
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check '$(TORCH)'
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/gnn-tax train +experiment=demo hydra.sweep.dir=runs/demo $(ARGS)
	@echo "Those commands are in $(BIN); to have them on your path: source $(BIN)/activate"

test: $(READY)
	$(BIN)/pytest $(ARGS)

test-layers: $(READY)
	$(BIN)/pytest -m layers $(ARGS)

test-cuda: $(READY)
	$(BIN)/pytest -m cuda $(ARGS)

test-slurm: $(READY)
	$(BIN)/pytest -m slurm $(ARGS)

# Every dependency at its lower bound, in an environment of its own; torch too, unless you set TORCH.
# It needs Python 3.11, as some of those releases have no wheels for later ones.
test-lowest: BIN := $(LOWEST_VENV)/bin
test-lowest: PINS := $(LOWEST_VENV)/lowest.txt
test-lowest:
	test -x $(BIN)/pip || $(PYTHON) -m venv $(LOWEST_VENV)
	$(BIN)/python scripts/lowest_versions.py $(if $(filter file,$(origin TORCH)),,'$(TORCH)') >$(PINS)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint $(PINS) torch
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint $(PINS) --editable '.[dev]'
	$(BIN)/pip check
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every page is read afresh, since Sphinx warns only about the pages that it reads.
docs: $(READY)
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --doctree-dir build/doctrees docs build/docs
	@echo "Open build/docs/index.html"
