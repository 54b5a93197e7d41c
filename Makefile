PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: install demo test lint bench pins

install: $(VENV)/.installed

# PyRadiomics builds from source. It is only the reference, so thyrad works without it.
$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable '.[train,postgres,dev]'
	if command -v cc >/dev/null && $(PIP) --editable '.[pyradiomics]'; then :; \
	else echo "PyRadiomics was left out: it needs a C compiler and Python's headers."; fi
	$(BIN)/python -m compileall -q core dicom_sr plugins service
	touch $@

demo: install
	$(BIN)/thyrad demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks

# Needs uv.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file constraints.txt
