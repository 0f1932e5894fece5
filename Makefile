PYTHON ?= python3
BIN := .venv/bin
# The interpreters that `make accuracy` compares `breaks-import` with.
INTERPRETERS ?= python3.10 python3.11 python3.12 python3.13 python3.14 python3.15

.PHONY: demo test lint workflows paddle bench accuracy

# Each stamp stands for annocov installed with one set of extras.
.venv/installed-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.$(if $(filter base,$*),,[$*])'
	$(BIN)/python -m compileall -q annocov
	touch $@

demo: .venv/installed-base
	$(BIN)/annocov report
	$(BIN)/annocov next-task
	$(BIN)/annocov draft --diff --exit-zero
	$(BIN)/annocov verify --exit-zero
	$(BIN)/annocov examples --exit-zero

test: .venv/installed-dev
	$(BIN)/python -m compileall -q annocov
	$(BIN)/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/annocov report annocov --fail-under 100

# Needs actionlint on PATH.
workflows:
	$(PYTHON) -m benchmarks.workflows

paddle: .venv/installed-base
	$(BIN)/python -m benchmarks.paddle

bench: .venv/installed-bench
	$(BIN)/python -m compileall -q annocov
	$(BIN)/python -m benchmarks.speed

accuracy: .venv/installed-bench
	$(BIN)/python -m benchmarks.counting
	$(BIN)/python -m benchmarks.public_api
	$(BIN)/python -m benchmarks.examples
	$(BIN)/python -m benchmarks.gate mutations
	$(BIN)/python -m benchmarks.equivalence
	$(BIN)/python -m benchmarks.verify planted
	$(BIN)/python -m benchmarks.versions $(INTERPRETERS)
	$(BIN)/python -m benchmarks.draft --tests
	$(BIN)/python -m benchmarks.draft_safety
	$(BIN)/python -m benchmarks.plan
	$(BIN)/python -m benchmarks.affected_files
	$(BIN)/python -m benchmarks.false_positives
	$(BIN)/python -m benchmarks.campaign
