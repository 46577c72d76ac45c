PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick check lock

# The question goes through the environment, so that no shell or make reads it as code.
unexport Q
run: export QUESTION := $(value Q)
run: .venv/installed
	@$(BIN)/council start -- "$$QUESTION"

# Without bytecode, each worker and each command that a test starts compiles everything again.
test quick: export PYTHONDONTWRITEBYTECODE :=

# Twice as many workers as a small machine has cores, since many tests mostly wait.
test: .venv/installed
	$(BIN)/pytest -n 4 --dist worksteal --fork-workers

# What needs no server and no other process.
quick: .venv/installed
	$(BIN)/pytest -n 2 --dist worksteal tests/rules tests/test_settings.py \
		tests/cli/test_examples.py tests/report/test_parts.py \
		tests/slack/test_drawing.py tests/slack/test_manifests.py

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# requirements.txt is all that a buildpack installs, so it ends with the project itself.
COMPILE := uv pip compile pyproject.toml --universal --python-version 3.11 \
	--no-header --no-annotate --quiet
lock:
	$(COMPILE) --all-extras -o requirements-dev.txt
	pins=$$($(COMPILE) --extra postgres --constraint requirements-dev.txt) \
		&& printf '%s\n.\n' "$$pins" > requirements.txt

# Where pyenv lacks the Python of .python-version, it gives the system's or none. Outside this folder
# it gives the user's own, and any later version will do.
.venv/installed: pyproject.toml requirements-dev.txt
	@echo "Setting up .venv, once."
	@$(PYTHON) -c 'import ensurepip, sys; assert sys.version_info >= (3, 11)' 2>/dev/null || cd /; \
		$(PYTHON) -m venv "$(CURDIR)/.venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt -e .
	@touch $@
