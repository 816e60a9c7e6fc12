# Each target installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
SOURCE_DIRECTORIES := plugin adapters virtual_array cabin_models
# The install compiles nothing, so without a bytecode cache each process would take seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint pytest benchmark getdp install

demo: install
	$(BIN)/zetafield demo

# mypy uses one core, so it runs beside the tests.
test: install
	$(MAKE) --jobs 2 lint pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p zetafield

pytest: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

test-slow: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 -m slow

benchmark: install
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.exported_field
	$(BIN)/python -m benchmarks.readers
	$(BIN)/python -m benchmarks.everything
	$(BIN)/python -m benchmarks.scaling

# The round trip through GetDP. On a system without apt, install GetDP from https://getdp.info first.
getdp: install
	command -v getdp || { $(SUDO) apt-get update && $(SUDO) apt-get install -y --no-install-recommends getdp; }
	$(BIN)/python examples/getdp_round_trip.py

install: .venv/installed

# The strict editable install lets mypy see the package. It links each file, so it is repeated when
# a directory gains or loses one.
.venv/installed: pyproject.toml constraints.txt $(shell find $(SOURCE_DIRECTORIES) -type d -not -name __pycache__)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e ".[fem,test]" --config-settings editable_mode=strict
	@# The tests' independent Nastran reader. It asks for NumPy 1, which the part that they use does not need.
	$(BIN)/pip install --quiet -c constraints.txt --no-deps pyNastran cpylog
	touch $@
