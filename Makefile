PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

unexport PYTHONDONTWRITEBYTECODE # tests and benchmarks start many processes, and each would compile the source anew

.PHONY: install demo test test-unit test-slow chaos lint schemas surface pins bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Decisis needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	@touch $@

.venv/.peers: .venv/.installed
	$(PIP) --editable '.[bench]'
	@touch $@

demo: install
	$(BIN)/decisis demo

test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder # much is waiting, so three suit two cores

test-unit: install
	$(BIN)/pytest --numprocesses auto --dist worksteal -m 'not slow and not server and not exhaustive' \
		$(addprefix --ignore tests/,e2e promises test_doc_commands.py test_new_stage.py) # these start whole installations

test-slow: install
	$(BIN)/pytest -m slow --timeout 1800

chaos: install
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/.peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

# bench-audit, bench-cer_check, bench-gateway, bench-guardrail, bench-replies, bench-retrieval
bench-%: .venv/.peers
	$(BIN)/python -m benchmarks.$* $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: install
	$(BIN)/python -m schemas.export

surface: install
	DECISIS_TEST_RECORD=1 $(BIN)/pytest tests/promises/test_surface.py

pins:
	uv pip compile --quiet --upgrade --all-extras --no-emit-package pip --no-annotate --custom-compile-command 'make pins' \
		--python-version 3.11 --output-file constraints.txt pyproject.toml
