# Every target sets up .venv first. To choose the tools: make PYTHON=python3.13 UV= test

BIN := .venv/bin
UV ?= $(shell uv --version >/dev/null 2>&1 && echo uv)
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

# Imports are three times slower without bytecode, and the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

# The demo names its model, so that it costs nothing even where a key is set.
DEMO := $(BIN)/magallanes run --brief-file labs/briefs/overview.md --source labs/corpus \
	--model extractive --concurrency 1 --out demo/report.md --kill-at-turn 12

.PHONY: demo quick test lint venv

demo: export MAGALLANES_HOME := $(CURDIR)/demo/home
demo: .venv/installed
	@test ! -d demo/home || $(BIN)/magallanes db stop 2>/dev/null
	@rm -rf demo/home demo/report.md
	@printf '\n== 1. Research a brief, and die by SIGKILL half-way\n\n$$ %s\n' '$(DEMO)'
	@$(DEMO); test $$? -eq 137
	@printf '\n== 2. The same command continues\n\n$$ %s\n' '$(DEMO)'
	@$(DEMO)
	@printf '\n== 3. The report begins\n\n'
	@head -n 24 demo/report.md
	@printf '\n[...]\n\n'
	@grep -m 2 '^\[^' demo/report.md
	@printf '\nAll of it is in demo/report.md. For your own documents:\n\n'
	@printf '  $(BIN)/magallanes run "YOUR QUESTION" --source FOLDER --out report.html\n'

quick: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m 'not process' $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo needs none of the developers' tools. A .venv whose interpreter is gone is made again.
.venv/installed-dev: EXTRA := [dev]
.venv/installed .venv/installed-dev: pyproject.toml $(if $(realpath $(BIN)/python),,venv)
ifneq ($(UV),)
	@echo "Installing into .venv with uv."
	@$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --editable '.$(EXTRA)'
else
	@echo "Installing into .venv with pip. This takes a minute or more."
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip >/dev/null || \
		{ echo "This Python has no pip. Install uv, or python3-venv on Debian and Ubuntu." >&2; exit 1; }
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --compile --editable '.$(EXTRA)'
endif
	@touch .venv/installed $@

venv:
ifneq ($(UV),)
	@$(UV) venv --quiet --clear --python '$(or $(PYTHON),>=3.11)' .venv
else
	@test -n '$(PYTHON)' || { echo "Found no Python 3.11 or later. Install one, or set PYTHON to its path." >&2; exit 1; }
	@'$(PYTHON)' -m venv --clear --without-pip .venv
endif
