# Every target sets up .venv from the pinned versions first.
PYTHON ?= python3
CORES ?= all
# On Linux, pip's default torch is a CUDA build of several GB. For the small CPU build, set
# TORCH_INDEX to PyTorch's CPU wheel index.
TORCH_INDEX ?=

export PATH := $(CURDIR)/.venv/bin:$(PATH)
PIP := .venv/bin/python -m pip install --quiet --constraint envs/constraints.txt
PYTEST := .venv/bin/pytest --numprocesses 2 --dist worksteal

.PHONY: run test test-all lint bench ui pins

run: .venv/.installed
	.venv/bin/attnlaws run --cores $(CORES)

ui: .venv/.installed
	.venv/bin/attnlaws ui

test: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test-all: .venv/.installed-dev
	$(PYTEST)

lint: .venv/.installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/snakemake --lint

bench: .venv/.installed-dev
	.venv/bin/python -m benchmarks $(ONLY)

pins: .venv/.installed
	.venv/bin/python -m pip install --quiet uv
	.venv/bin/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file envs/constraints.txt

.venv/.installed: pyproject.toml envs/constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(PIP) --index-url $(TORCH_INDEX) --no-deps torch)
	@echo "Installing into .venv; the first time takes a few minutes."
	$(PIP) --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP) --editable '.[dev]'
	touch $@
