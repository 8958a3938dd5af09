# `make PYTHON=/path/to/python` chooses the interpreter. Without it, scripts/find_python.sh looks for one.
BIN := .venv/bin
PIP := $(BIN)/python -m pip install -c constraints.txt

ENCODER := sentence-transformers/all-MiniLM-L6-v2
VERSION := $(shell cat .python-version)
VENV_PYTHON := $(shell sh scripts/find_python.sh $(BIN)/python)
ifdef PYTHON
WANTED_PYTHON := $(shell sh scripts/find_python.sh $(PYTHON))
NO_PYTHON := PYTHON=$(PYTHON) is not Python $(VERSION) with its venv module. Leave PYTHON unset, and make looks for one
else
WANTED_PYTHON := $(or $(VENV_PYTHON),$(shell sh scripts/find_python.sh))
NO_PYTHON := autosub needs Python $(VERSION) with its venv module, and found none. \
	Get it from python.org, or with `uv python install $(VERSION)` or `pyenv install $(VERSION)`
endif

.PHONY: run test examples lint bench scatter encoder clean

run: .venv/installed
	$(BIN)/autosub search --space search_spaces/kg.yaml

test: .venv/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile

examples: .venv/installed
	$(BIN)/python scripts/run_examples.py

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
# pip's cache is off because a wheel in it may have been built for another torch.
scatter: .venv/installed
	$(PIP) setuptools wheel
	$(PIP) --no-build-isolation --no-cache-dir torch-scatter

# The tests of the scorer `encoder` use this model, and skip without it.
encoder: .venv/installed
	HF_HUB_DISABLE_TELEMETRY=1 $(BIN)/python -c "import sentence_transformers as st; st.SentenceTransformer('$(ENCODER)')"

clean:
	find autosub -name __pycache__ -prune -exec rm -r {} +

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(PIP) -e '.[dev]'
	$(BIN)/python -m autosub.compiling
	touch $@

# Make .venv anew if its Python is gone, is of another version, or is not the one asked for.
ifneq ($(VENV_PYTHON),$(or $(WANTED_PYTHON),none))
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg:
	$(if $(WANTED_PYTHON),,$(error $(NO_PYTHON)))
	"$(WANTED_PYTHON)" -m venv --clear .venv
