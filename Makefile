PYTHON ?= python3
# The interpreter that runs the zipapp in `test`, `acceptance` and `bench`, when that is not the default one.
PYTHON_UNDER_TEST ?= $(KLAUS_TEST_PYTHON)
ACCEPTANCE ?= ../shared/acceptance
WINDOWS ?= $(abspath .venv/windows)
WINDOWS_PYTHON ?= 3.12
BIN := .venv/bin
TOOLS := .venv/.installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-warn-conflicts

# A full path, because a version manager's shim may pick another version in a test's own folder.
under_test = $(or $(shell $(or $(PYTHON_UNDER_TEST),$(PYTHON)) -c "import sys; print(sys.executable)"),$(error no such Python))
newest = $(shell $(PYTHON) -m bundle.interpreters | tail -n 1)

.PHONY: build demo test lint acceptance windows bench docs

# WHEELS=folder builds offline. PYTHONS="python3.11 python3.12" names the interpreters that get bytecode.
build:
	@$(PYTHON) build_zipapp.py --output dist/klaus.pyz $(if $(WHEELS),--wheels "$(WHEELS)") $(PYTHONS:%=--python %)

demo: build
	@$(PYTHON) examples/demo.py dist/klaus.pyz

# ARGS goes to pytest, as in ARGS="tests/lang -k regex".
test: $(TOOLS)
	KLAUS_TEST_PYTHON="$(if $(PYTHON_UNDER_TEST),$(under_test))" $(BIN)/python -m pytest -n auto -q -rsfE $(ARGS)

# klaus.py goes in as text because its module name is also the package's.
lint: $(TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy klaus bundle build_zipapp.py
	$(BIN)/mypy -c "$$(cat klaus.py)"

# The runners themselves need Python 3.11.
acceptance: build
ifeq ($(wildcard $(ACCEPTANCE)/run.py),)
	@echo "acceptance: skipped, as there is no $(ACCEPTANCE)"
else
	"$(newest)" $(ACCEPTANCE)/run.py --klaus '"$(under_test)" -I -S dist/klaus.pyz'
	"$(newest)" $(ACCEPTANCE)/ui_api.py --klaus '"$(under_test)" -I -S dist/klaus.pyz'
endif

# Needs wine and micromamba. Wine's services start first, as they would keep the pipes of the first test open.
# Wine 8 claims to be Windows 7, but its pipes work like those of later versions. Python believes the claim, and hangs.
windows: export WINEPREFIX = $(WINDOWS)/prefix
windows: $(TOOLS) $(WINDOWS)/conda/python.exe
	@mkdir -p "$(WINEPREFIX)" && cp tests/support/wine-python "$(WINDOWS)/python"
	@(wineserver --persistent; wine wineboot; wine winecfg -v win10) >/dev/null 2>&1 </dev/null
	trap 'wineserver --kill 2>/dev/null' EXIT; KLAUS_TEST_PYTHON="$(WINDOWS)/python" KLAUS_TEST_WINDOWS=1 \
		$(BIN)/python -m pytest -q -rfE $(or $(ARGS),-n auto tests/e2e)

$(WINDOWS)/conda/python.exe:
	micromamba create --yes --quiet --prefix "$(WINDOWS)/conda" --platform win-64 -c conda-forge python=$(WINDOWS_PYTHON)

# ARGS picks rows and repeats, as in ARGS="--all --repeat 9 history".
bench: build
	@PYTHONPATH=tests "$(under_test)" -m bench $(ARGS)

docs: $(TOOLS)
	PYTHONPATH=tests $(BIN)/python -c "from support.generated_docs import main; main()"

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(TOOLS): requirements-dev.txt requirements-no-deps.txt | $(BIN)/python
	$(PIP_INSTALL) -r requirements-dev.txt
	$(PIP_INSTALL) --no-deps -r requirements-no-deps.txt
	@touch $@
