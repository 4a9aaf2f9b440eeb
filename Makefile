# docs/development.md describes these targets.

PACKAGES ?= ./...
TESTFLAGS ?=

GOLANGCI_LINT_VERSION := v2.15.0
TOOLS := $(CURDIR)/.tools
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
VENV := $(TOOLS)/venv
NOTEBOOK_VENV := $(TOOLS)/notebook
CLICKHOUSE_VENV := $(TOOLS)/clickhouse
EXAMPLE := examples/typescript
GRAPHIQL := internal/server/graphiql/source
NPM_INSTALLED := node_modules/.package-lock.json

# The files that match a pattern, committed or not, less those that git ignores.
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
SHELL_SOURCES = $(shell grep -lE '^.!/.*\b(ba)?sh$$' $(call sources,scripts .ci '*.sh'))
PYTHON_SOURCES = $(call sources,'*.py')
NOTEBOOKS = $(call sources,'*.ipynb')

.PHONY: test test-race test-seeds test-tools servers bench soak dist generate prices third-party lint lint-go lint-shell lint-python lint-clients lint-explorer

test: test-tools
	scripts/with-servers go test -count=1 -timeout=45m $(TESTFLAGS) $(PACKAGES)

# The store suites take many times as long under the race detector, and do one thing at a time.
test-race: test-tools
	scripts/with-servers go test -race -count=1 -timeout=30m -skip 'TestSuite|TestRulesAnd' ./loaders ./internal/server ./internal/cache ./internal/pressure ./internal/store/...

test-seeds: test-tools
	scripts/with-servers sh -ec 'for seed in 2 3; do \
		SPANGRAPH_TEST_SEED=$$seed go test -count=1 -run "^(TestSuite|TestSuiteWithRowsHeld|TestRulesAndEvaluationInMemory)$$/Property" ./internal/store/...; \
		SPANGRAPH_TEST_SEED=$$seed go test -count=1 -run "TestRandomChanges|TestSpansThatRanAtTheSameTime" ./internal/store/elastic; \
		SPANGRAPH_TEST_SEED=$$seed go test -count=1 ./resolvers; \
	done'

# What the tests need besides the servers. SQLite and DuckDB are linked with cgo.
test-tools: $(NOTEBOOK_VENV)/installed $(EXAMPLE)/$(NPM_INSTALLED) test/clients/$(NPM_INSTALLED) $(NPM_INSTALLED)
	@scripts/need gcc g++ chromium prometheus prlimit:util-linux

servers: test-tools
	scripts/with-servers "$${SHELL:-sh}"

BENCH = go test ./test/bench -run '^$$' -benchtime 1x -timeout 3h
LARGEST ?= 1000000

bench: $(CLICKHOUSE_VENV)/installed $(NPM_INSTALLED)
	@scripts/need gcc g++ chromium
	ES_HEAP=2g scripts/with-servers $(BENCH) -bench 'Elasticsearch|LongRuns|Questions|Export|Interfaces' -largest $(LARGEST)
	$(if $(PHOENIX),scripts/with-phoenix) $(BENCH) -bench 'Embedded|Intake' -largest $(LARGEST) \
		-clickhouse $(CLICKHOUSE_VENV)/bin/python $(if $(BASELINE),-baseline $(abspath $(BASELINE)))

soak:
	@scripts/need gcc g++
	scripts/with-servers $(BENCH) -bench Soak

dist:
	@scripts/need gcc g++
	scripts/dist dist -trimpath

generate: $(EXAMPLE)/$(NPM_INSTALLED)
	go tool gqlgen generate
	npm --prefix $(EXAMPLE) run generate

prices: $(VENV)/installed
	$(VENV)/bin/python scripts/prices.py >$(TOOLS)/builtin.yaml
	mv $(TOOLS)/builtin.yaml internal/pricing/builtin.yaml

third-party: $(NPM_INSTALLED) $(GRAPHIQL)/$(NPM_INSTALLED)
	scripts/third-party
	npm --prefix $(GRAPHIQL) run build

lint: lint-go lint-shell lint-python lint-clients lint-explorer

lint-go: $(GOLANGCI_LINT)
	@scripts/need gcc g++
	$(GOLANGCI_LINT) run --allow-parallel-runners $(PACKAGES)

lint-shell:
	@scripts/need shellcheck
	shellcheck $(SHELL_SOURCES)

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff check $(PYTHON_SOURCES) $(NOTEBOOKS)
	$(VENV)/bin/ruff format --check $(PYTHON_SOURCES) $(NOTEBOOKS)
	$(VENV)/bin/mypy --strict $(PYTHON_SOURCES)

lint-clients: $(EXAMPLE)/$(NPM_INSTALLED) test/clients/$(NPM_INSTALLED)
	npm --prefix $(EXAMPLE) run lint
	npm --prefix test/clients run lint

lint-explorer: $(NPM_INSTALLED)
	npm run lint

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(NPM_INSTALLED): package-lock.json
	@scripts/need-node
	npm ci --ignore-scripts

%/$(NPM_INSTALLED): %/package-lock.json
	@scripts/need-node
	npm --prefix $* ci --ignore-scripts

$(VENV)/installed: scripts/requirements.txt
$(NOTEBOOK_VENV)/installed: examples/requirements.txt
$(CLICKHOUSE_VENV)/installed: test/bench/requirements.txt
$(VENV)/installed $(NOTEBOOK_VENV)/installed $(CLICKHOUSE_VENV)/installed:
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/need :python3-venv
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $^
	touch $@
