PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install -c constraints.txt

.PHONY: run test examples lint bench scatter clean

run: .venv/installed
	$(BIN)/autosub search --space search_spaces/kg.yaml

test: .venv/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile

examples: .venv/installed
	$(BIN)/python scripts/run_readme.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/write_reference.py --check

bench: scatter
	$(PIP) -e '.[bench]'
	$(BIN)/python benchmarks/speed.py

# torch-scatter's build imports torch, so it cannot be isolated. It needs a C++ compiler and several minutes.
scatter: .venv/installed
	$(PIP) setuptools wheel
	$(PIP) --no-build-isolation torch-scatter

clean:
	find autosub -name __pycache__ -prune -exec rm -r {} +

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("autosub needs Python 3.11 or later: run make PYTHON=python3.11" * (sys.version_info < (3, 11)) or None)'
	$(PYTHON) -m venv .venv
	$(PIP) -e '.[dev]'
	touch $@
