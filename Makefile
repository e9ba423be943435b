PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
HEAVY = .venv-heavy

.PHONY: setup demo test lint bench examples-heavy

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "trickgym needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/trickgym train chamberlain --minutes 3

test: setup
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: setup
	$(BIN)/python benchmarks/speed.py

$(HEAVY)/installed: pyproject.toml examples/requirements-heavy.txt
	$(PYTHON) -m venv $(HEAVY)
	$(HEAVY)/bin/python -m pip install --quiet --requirement examples/requirements-heavy.txt --editable .
	touch $@

examples-heavy: $(HEAVY)/installed
	$(HEAVY)/bin/python examples/torchrl_ppo.py
	$(HEAVY)/bin/python examples/rllib_ppo.py
