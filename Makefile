# Every target sets up .venv first. To choose the tools: make PYTHON=python3.13 UV= test

BIN := .venv/bin
UV ?= $(shell uv --version >/dev/null 2>&1 && echo uv)
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

# Imports are three times slower without bytecode, and the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

# The demo names its model, so that it costs nothing even where a key is set.
DEMO := $(BIN)/magallanes run --brief-file labs/briefs/voyage.md --source labs/corpus \
	--model extractive --concurrency 1 --out demo/report.md

.PHONY: demo test lint venv

demo: export MAGALLANES_HOME := $(CURDIR)/demo/home
demo: .venv/installed
	@rm -f demo/report.md
	@printf '\n== 1. Research a brief, and die by SIGKILL half-way\n\n'
	$(DEMO) --fresh --kill-at-turn 18; test $$? -eq 137
	@printf '\n== 2. Run it again: it continues\n\n'
	$(DEMO)
	@printf '\n== 3. The report, saved as demo/report.md\n\n'
	@cat demo/report.md

test: .venv/installed
	$(BIN)/pytest -n 2 $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A .venv whose interpreter is gone is made again.
.venv/installed: pyproject.toml $(if $(realpath $(BIN)/python),,venv)
ifneq ($(UV),)
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --editable '.[dev]'
else
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip >/dev/null || \
		{ echo "This Python has no pip. Install uv, or python3-venv on Debian and Ubuntu." >&2; exit 1; }
	@echo "Installing with pip. This can take a few minutes."
	$(BIN)/python -m pip install --quiet --compile --editable '.[dev]'
endif
	@touch $@

venv:
ifneq ($(UV),)
	$(UV) venv --quiet --clear --python '$(or $(PYTHON),>=3.11)' .venv
else
	@test -n '$(PYTHON)' || { echo "Found no Python 3.11 or later. Install one, or set PYTHON to its path." >&2; exit 1; }
	'$(PYTHON)' -m venv --clear --without-pip .venv
endif
