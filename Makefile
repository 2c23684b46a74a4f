PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test-fast test test-all lint smoke faults

install: .venv/installed

demo: .venv/installed
	$(BIN)/maestro demo

test-fast: .venv/installed-dev
	$(BIN)/pytest -n 2 -m 'not command and not extended'

test: .venv/installed-dev
	$(BIN)/pytest -n 3 -m 'not extended'

test-all: test
	$(BIN)/pytest -n 3 -m extended

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

smoke: .venv/installed
	$(BIN)/python -m bench.smoke

faults: .venv/installed-dev
	$(BIN)/python -m bench.faults

$(BIN)/pip:
	@sh deploy/make-venv.sh "$(PYTHON)"

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed
