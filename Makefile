# The pinned packages exist for these versions of Python. The first such Python on the path is taken.
IS_SUPPORTED = import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))
PYTHON ?= $(or $(firstword $(foreach name,python3 python3.14 python3.13 python3.12 python3.11,$(shell \
	$(name) -c '$(IS_SUPPORTED)' 2>/dev/null && echo $(name)))),python3)
VENV ?= .venv
BIN = $(VENV)/bin
BENCH = .venv-bench
HEAVY = .venv-heavy

.PHONY: setup demo test test-all lint wheel-check bench examples-heavy

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c '$(IS_SUPPORTED)' || { echo "make needs Python 3.11 to 3.14: install one, or name it with PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]" --editable examples/spades
	touch $@

demo: setup
	$(BIN)/trickgym train chamberlain --minutes 3

test: setup
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

test-all: setup
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

wheel-check:
	PYTHON=$(PYTHON) .ci/check-wheel

$(BENCH)/installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/python -m pip install --quiet -c constraints.txt -r benchmarks/requirements.txt \
		-e ".[openspiel,plots]" -e examples/spades
	touch $@

bench: $(BENCH)/installed
	$(BENCH)/bin/python benchmarks/speed.py

$(HEAVY)/installed: pyproject.toml examples/requirements-heavy.txt
	$(PYTHON) -m venv $(HEAVY)
	$(HEAVY)/bin/python -m pip install --quiet --requirement examples/requirements-heavy.txt --editable .
	touch $@

examples-heavy: $(HEAVY)/installed
	$(HEAVY)/bin/python examples/torchrl_ppo.py
	$(HEAVY)/bin/python examples/rllib_ppo.py
