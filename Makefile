PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

PYTEST = HOOKGATE_TEST_BACKEND=$(BACKEND) $(BIN)/python -m pytest
# A file stays in one process, since its tests may share a service. ARGS="-n 0" runs just one.
PARALLEL := -n logical --maxprocesses 8 --dist loadfile

.PHONY: run test test-all test-agents test-faults test-wheel test-clocks bench lint pins

# make run ARGS="--port 9000"
run: .venv/.runtime
	@exec $(BIN)/hookgate serve $(ARGS)

# All but the slow tests. BACKEND=postgres runs them on PostgreSQL and Redis.
test: .venv/.development
	$(PYTEST) $(PARALLEL) -m "not slow" $(ARGS)

# In the order of the folders, or the real agents, which are one long test, would start last.
test-all: .venv/.development
	$(PYTEST) $(PARALLEL) --no-loadscope-reorder $(ARGS)

# Installs nine real agents, and runs each against a scripted model. See docs/clients.md.
test-agents: export HOOKGATE_TEST_AGENTS ?= /var/tmp/hookgate-agents
test-agents: .venv/.development
	tests/agents/install all
	HOOKGATE_TEST_ALL_AGENTS=1 HOOKGATE_TEST_REQUIRE_PROGRAMS=1 HOOKGATE_TEST_BACKEND=$(BACKEND) \
		unshare --net $$([ $$(id -u) = 0 ] || echo --map-current-user --keep-caps) \
		$(BIN)/python -m pytest -n 3 --dist load tests/agents $(ARGS)

# Every fault under load, with outages of a minute. See docs/faults.md.
test-faults: .venv/.development
	HOOKGATE_TEST_FAULTS=1 HOOKGATE_TEST_BACKEND=postgres $(BIN)/python -m pytest -m fault $(ARGS)

# The main job on both backends, from a wheel that is installed without the test tools.
test-wheel: .venv/.development
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/try-wheel $(ARGS)

# A leap day that is a Tuesday, before work; a year's end; and a Sunday that starts a month after 2038.
CLOCKS ?= 2028-02-29T04:00,Asia/Kolkata 2027-12-31T23:58,Pacific/Kiritimati \
	2040-04-01T00:00,America/Los_Angeles

# The tests once for each of CLOCKS: a moment in UTC to start at, and the machine's time zone.
test-clocks: .venv/.development
	for clock in $(CLOCKS); do \
		PATH="$(CURDIR)/$(BIN):$$PATH" HOOKGATE_TEST_BACKEND=$(BACKEND) \
			tests/clocks/run $${clock%,*} $${clock#*,} $(ARGS) || exit; \
	done

# make bench ARGS="cpu latency --commands FILE". See docs/performance.md.
bench: .venv/.development
	@$(BIN)/python -m tests.bench.speed $(ARGS)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint frontend/templates --check --lint
	$(BIN)/lint-imports
	HOOKGATE_DATA_DIR=.mypy_cache/data $(BIN)/mypy

# Pins what pyproject.toml asks for. ARGS=--upgrade moves to the newest versions.
pins: .venv/.development
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate $(ARGS) \
		pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate $(ARGS) \
		pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing into .venv; the first time takes a minute."
	@$(PIP) install -r requirements.txt
	@$(PIP) install --no-deps -e .
	@touch $@

.venv/.development: requirements-dev.txt .venv/.runtime
	@$(PIP) install -r requirements-dev.txt
	@touch $@
