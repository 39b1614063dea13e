PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
ENGINE := $(wildcard firmware/engine/*/*.* firmware/engine/src/*/* host/native/*.* host/native/*/* firmware/audio/*/*) host/build_engine.py
C_FILES = $(shell find firmware host/native tests benchmarks -name '*.[ch]' -not -path '*/.*')
COMMAND_REFERENCE = sed '/^<!--/q' docs/commands.md; \
    $(BIN)/typer sayso.cli utils docs --name sayso | sed '1,/^\* `classify`/d'

.PHONY: demo setup test-setup test test-slow lint format lock lowest wheels other-systems system test-system

demo: setup
	$(BIN)/sayso demo

setup: .venv/.sayso
	$(BIN)/python -m sayso.build

# After this, the tests need no network.
test-setup: setup test-system .venv/.dev
	$(BIN)/python -m sayso.pico

test: test-setup
	$(BIN)/pytest -m "not slow" -n auto --dist loadfile --durations 10

# The checks that take minutes, which CI does not run.
test-slow: test-setup build/esphome/bin/esphome
	$(BIN)/pytest -m slow -n auto
	$(BIN)/pytest tests/slow/check_*.py --durations 10

# ESPHome pins versions that conflict with Sayso's, so it has an environment of its own.
build/esphome/bin/esphome:
	$(PYTHON) -m venv build/esphome
	build/esphome/bin/pip install --quiet --disable-pip-version-check esphome==2026.6.5

lint: setup test-system .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	@($(COMMAND_REFERENCE)) | diff docs/commands.md - || { echo "Run make format."; false; }
	@echo clang-format && $(BIN)/clang-format --dry-run --Werror $(C_FILES)
	cppcheck --quiet --error-exitcode=1 --std=c99 --enable=warning,performance,portability \
	    --inline-suppr -Ifirmware/engine/include -Ifirmware/engine/src firmware host/native

format: setup .venv/.dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(C_FILES)
	@($(COMMAND_REFERENCE)) > .venv/commands.md && mv .venv/commands.md docs/commands.md

# Needs uv. Keeps the versions that are locked already, where it can.
LOCK := uv pip compile --quiet pyproject.toml --universal --python-version 3.11 --no-annotate --no-header
lock:
	$(LOCK) --all-extras -o requirements-dev.lock
	$(LOCK) --extra microphone --extra train --group build -c requirements-dev.lock -o requirements.lock

# Runs the demo with the oldest version of each dependency that pyproject.toml allows.
LOWEST := build/lowest
lowest: system
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
	    -r pyproject.toml --extra train .
	$(LOWEST)/bin/sayso demo --output $(LOWEST)/demo

PLATFORMS := manylinux2014_x86_64 manylinux2014_aarch64 macosx_11_0_arm64 macosx_11_0_x86_64 win_amd64
wheels: .venv/.dev
	for each in $(PLATFORMS); do SAYSO_PLATFORM=$$each $(BIN)/hatchling build -t wheel || exit; done

# Installs the wheels under Wine, qemu-user and Linux. Needs micromamba; see docs/install.md.
other-systems: setup test-system wheels
	@.ci/install-packages clang libc6-arm64-cross qemu-user wine wine64
	$(PIP) uv
	$(BIN)/pytest tests/systems/check_*.py --durations 10

system:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	    { echo "Sayso needs Python 3.11 or later: make PYTHON=python3.11 $(MAKECMDGOALS)"; false; }
	@.ci/install-packages $$(cat apt-packages.txt)
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/install-packages python3-venv

# Debian's npm conflicts with a Node.js from elsewhere, so any npm will do.
test-system:
	@.ci/install-packages $$(cat apt-packages-test.txt)
	@command -v npm >/dev/null || .ci/install-packages nodejs npm

.venv/.packages: requirements.lock | system
	@echo "Installing Python packages from $< into .venv"
	$(PYTHON) -m venv .venv
	$(PIP) -r $<
	@touch $@

.venv/.sayso: .venv/.packages pyproject.toml $(ENGINE)
	@echo "Compiling the engine into the Python package"
	$(PIP) --no-deps --no-build-isolation --editable .
	@touch $@

.venv/.dev: requirements-dev.lock .venv/.packages
	@echo "Installing test and lint tools from $< into .venv"
	$(PIP) -r $<
	@touch $@
