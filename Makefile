# Every target sets up .venv first, if need be. Choose the interpreter with PYTHON=python3.12.
PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: install demo test test-cuda lint

install: $(READY)

# torch goes first, so that no other package chooses its version.
$(READY): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check '$(TORCH)'
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/gnn-tax train +experiment=demo hydra.sweep.dir=runs/demo $(ARGS)
	@echo "Those commands are in $(BIN); to have them on your path: source $(BIN)/activate"

test: $(READY)
	$(BIN)/pytest $(ARGS)

test-cuda: $(READY)
	$(BIN)/pytest -m cuda $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
