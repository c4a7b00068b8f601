# Every target builds the environment that it needs: the complete one from environment.yml if a
# conda tool is on PATH, or else a plain venv without enterprise, from python3.14 or uv.
# `make CONDA= …` forces the venv, and `PYTHON=…` names its interpreter.
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell python$(VERSION) -c 'import sys; print(sys.executable)' 2>/dev/null)
UV ?= $(shell command -v uv)
HOW_TO_GET_PYTHON := ptanoise needs Python $(VERSION): install uv (pip install uv), micromamba or python$(VERSION), then run make again
ENV := $(if $(CONDA),$(CURDIR)/.env-conda,$(CURDIR)/.venv)
BIN := "$(ENV)/bin"
STAMP := $(notdir $(ENV))/.installed

.PHONY: serve test quick-test compile lint benchmark

serve: $(STAMP)
	$(BIN)/ptanoise serve $(if $(DATA),--data "$(DATA)") $(ARGS)

# The tests already fill the cores, so further threads would only spin.
test: $(STAMP)-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder \
		--max-worker-restart 0 $(ARGS)

quick-test:
	$(MAKE) test ARGS='-m "not slow" $(ARGS)'

# Numba caches its loops. Until it has, every process that the tests start compiles them again.
compile: $(STAMP)-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.compile_loops

lint: $(STAMP)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(STAMP)-dev
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(STAMP): pyproject.toml environment.yml
ifneq ($(CONDA),)
	rm -rf "$(ENV)"
	"$(CONDA)" env create --yes --quiet --prefix "$(ENV)" --file environment.yml
else ifneq ($(PYTHON),)
	$(if $(findstring Python $(VERSION).,$(shell "$(PYTHON)" --version)),,$(error $(HOW_TO_GET_PYTHON)))
	"$(PYTHON)" -m venv --clear "$(ENV)"
else ifneq ($(UV),)
	"$(UV)" venv --clear --seed --python $(VERSION) "$(ENV)"
else
	$(error $(HOW_TO_GET_PYTHON))
endif
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(STAMP)-dev: $(STAMP)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
