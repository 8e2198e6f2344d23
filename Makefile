# Every target sets up .venv by itself, and again whenever pyproject.toml changes.
PYTHON ?= python3
PYTEST_FLAGS ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint format

demo: .venv/base.stamp
	$(BIN)/sysid demo -o out

test: .venv/dev.stamp
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/dev.stamp
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("This needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable ".[sim]"
	@touch $@

# Most of these packages' modules are never imported, so each is compiled when it first is.
.venv/dev.stamp: pyproject.toml | $(BIN)/pip
	$(INSTALL) --no-compile --editable ".[dev]"
	@touch $@ .venv/base.stamp
