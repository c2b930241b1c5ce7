# `make` builds .venv, and every other target builds what it needs of it first.
PYTHON ?= python3
VENV ?= .venv
# The release that the tests run on. `make bnn TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --editable

.PHONY: install run bnn test lint tables bench torch-release

install: $(VENV)/.core

run: $(VENV)/.core
	$(BIN)/discover problem=kdv

bnn: $(VENV)/.bnn

# One thread for each of the workers, which fill the cores between them.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# LISTS names files of experiments/tables/, and TOPICS modules of benchmarks/. The default is all.
tables: $(VENV)/.bnn
	$(BIN)/python -m eqdiscover.cli.tables $(LISTS)

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(TOPICS)

torch-release:
	@echo "$(TORCH)"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# First runs compile the kernels and list the fonts, so that the user's own need not.
$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[launchers]'
	$(BIN)/discover problem=wave method=gep method.generations=1 hydra.run.dir=$(VENV)/first >/dev/null
	@printf 't,x\n0,16\n1,8\n2,4\n3,2\n4,1\n' >$(VENV)/first/decay.csv
	$(BIN)/discover $(VENV)/first/decay.csv 'model=x_t = -k*x' hydra.run.dir=$(VENV)/first >/dev/null
	@rm -r $(VENV)/first
	@touch $@

# Torch goes in with the package: alone, it would upgrade setuptools past what geppy can use.
$(VENV)/.bnn: $(VENV)/.core
	$(INSTALL) '.[bnn]' '$(TORCH)'
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.bnn
	$(INSTALL) '.[$*]'
	@touch $@
