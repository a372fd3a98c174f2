# Every target installs its prerequisites: a .venv here, and any missing browser, Rust toolchain or
# test tool outside the checkout. Each install command is printed before it runs.
PYTHON ?= $(if $(shell python3.15 -V 2>/dev/null),python3.15,python3)
CHECK_PYTHON := -c 'import sys; sys.exit(sys.version_info < (3, 15))'
VENV := .venv
BIN := $(VENV)/bin
SOURCES := src gate_core prompt_bank native_crosscheck examples tests benchmarks
TOOLS := $(or $(EVAL_GATE_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/eval-gate)/test-tools
NODE_VERSION := 26
TOOL_PACKAGES := cosign=3 gh act actionlint zizmor git-lfs age nodejs=$(NODE_VERSION)
CONDA := $(firstword $(foreach program,micromamba mamba conda,$(shell command -v $(program))))
export EVAL_GATE_GITHUB_OPENAPI ?= $(TOOLS)/github-openapi.json
# Playwright's own Node.js needs a library that a bare Debian lacks.
WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH" PLAYWRIGHT_NODEJS_PATH="$(TOOLS)/bin/node"
# Timestamps do not detect a version mismatch, so these query the installed programs.
VENV_IS_STALE := $(shell $(BIN)/python $(CHECK_PYTHON) 2>/dev/null || echo FORCE)
TOOLS_ARE_STALE := $(if $(filter v$(NODE_VERSION).%,$(shell $(TOOLS)/bin/node --version 2>/dev/null)),,FORCE)

.PHONY: FORCE demo bench test test-slow test-action test-tools lint format machine schemas lock

demo: machine
	$(BIN)/eval-gate demo

# BENCH="--real-model 3" adds three rounds on SmolLM2.
bench: machine $(VENV)/.dev $(TOOLS)/bin/cosign
	$(WITH_TOOLS) $(BIN)/python benchmarks/peers/bench.py $(BENCH)

test: lint test-tools
	$(WITH_TOOLS) $(BIN)/pytest -q -n auto --dist loadfile --timeout 300

test-slow: test-tools
	$(WITH_TOOLS) $(BIN)/pytest -q -m slow

# As root, on Debian.
test-action: test-tools
	apt-get update -qq
	apt-get install -y -qq podman runc debootstrap $(if $(shell command -v docker),,docker.io)
	$(WITH_TOOLS) $(BIN)/pytest -q -m container tests/action

test-tools: machine $(VENV)/.dev $(TOOLS)/bin/cosign $(EVAL_GATE_GITHUB_OPENAPI)
	@$(BIN)/eval-gate doctor --install --browser firefox

lint: $(VENV)/.dev
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix --quiet --exit-zero $(SOURCES)
	$(BIN)/ruff format $(SOURCES)

schemas: $(VENV)/.dev
	$(BIN)/python -m gate_action.storage.schemas schemas

machine: $(VENV)/.gate
	@$(BIN)/eval-gate doctor --install

lock:
	uv pip compile --quiet --universal --python-version 3.15 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(VENV)/.gate: pyproject.toml constraints.txt $(VENV_IS_STALE)
ifdef VENV_IS_STALE
	@$(PYTHON) $(CHECK_PYTHON) || { echo "eval-gate needs Python 3.15 or later, and $(PYTHON) is $$($(PYTHON) -V 2>&1)." \
		"Install it, or name it: make PYTHON=/path/to/python3.15" >&2; exit 2; }
	$(PYTHON) -m venv --clear $(VENV)
endif
	@test -x $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.gate
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@

$(TOOLS)/bin/cosign: $(TOOLS_ARE_STALE)
	@test -n "$(CONDA)" || { echo "The tests need micromamba or conda, to install: $(TOOL_PACKAGES)"; exit 2; }
	$(CONDA) $(if $(wildcard $(TOOLS)/conda-meta),install,create) -q -y -p $(TOOLS) --override-channels -c conda-forge $(TOOL_PACKAGES)

$(EVAL_GATE_GITHUB_OPENAPI): | $(TOOLS)/bin/cosign $(VENV)/.gate
	$(WITH_TOOLS) $(BIN)/python tests/gate_action/github/api/openapi.py
