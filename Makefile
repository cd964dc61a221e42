PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slow check protocol-clients soak bench openapi constraints

run: .venv/.installed
	$(BIN)/ordinate serve

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The real V2, KServe and MLflow clients. Without them `make test-slow` skips their tests.
protocol-clients: | $(BIN)/python
	tests/protocols/install-clients

soak: .venv/.installed-dev
	SOAK_ROUNDS=50 $(BIN)/pytest tests/operations/test_faults.py -k ends_exactly_once
	NIGHTS=365 $(BIN)/pytest tests/promotion/test_nights.py

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(SUITES)

openapi: .venv/.installed-dev
	$(BIN)/python -m ordinate.api > openapi/openapi.json

# Pins what is installed now.
constraints: .venv/.installed-dev
	$(BIN)/pip list --format=freeze --exclude ordinate --exclude pip --exclude setuptools > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q service
	$(BIN)/ordinate warm
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
