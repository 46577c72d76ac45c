PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test check lock

# The question goes through the environment, so that no shell or make reads it as code.
unexport Q
run: export QUESTION := $(value Q)
run: .venv/installed
	@$(BIN)/council start -- "$$QUESTION"

test: .venv/installed
	$(BIN)/pytest -n 2

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.txt

.venv/installed: pyproject.toml requirements.txt
	@echo "Setting up .venv, once."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@
