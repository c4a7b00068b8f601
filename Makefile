# Every target builds the environment that it needs: the complete one from environment.yml if a
# conda tool is on PATH, or else a plain venv without enterprise. `make CONDA= …` forces the venv.
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
PYTHON ?= python3
ENV := $(if $(CONDA),$(CURDIR)/.env-conda,$(CURDIR)/.venv)
BIN := "$(ENV)/bin"
STAMP := $(notdir $(ENV))/.installed

.PHONY: serve test lint benchmark

serve: $(STAMP)
	$(BIN)/ptanoise serve $(if $(DATA),--data "$(DATA)") $(ARGS)

test: $(STAMP)-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(STAMP)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(STAMP)-dev
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(STAMP): pyproject.toml environment.yml
ifeq ($(CONDA),)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ptanoise needs Python 3.11 or later: set PYTHON=…")'
	$(PYTHON) -m venv "$(ENV)"
else
	rm -rf "$(ENV)"
	"$(CONDA)" env create --yes --quiet --prefix "$(ENV)" --file environment.yml
endif
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(STAMP)-dev: $(STAMP)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
