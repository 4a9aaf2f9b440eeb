# docs/development.md describes these targets.

PACKAGES ?= ./...
TESTFLAGS ?=

GOLANGCI_LINT_VERSION := v2.15.0
TOOLS := $(CURDIR)/.tools
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
VENV := $(TOOLS)/venv

# The files that match a pattern, committed or not, less those that git ignores.
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
SHELL_SOURCES = $(shell grep -lE '^.!/.*\b(ba)?sh$$' $(call sources,scripts .ci '*.sh'))
PYTHON_SOURCES = $(call sources,'*.py')

.PHONY: test test-tools servers generate prices lint lint-go lint-shell lint-python

test: test-tools
	scripts/with-servers go test -count=1 -timeout=30m $(TESTFLAGS) $(PACKAGES)

# What the tests need besides the servers. DuckDB is linked with cgo.
test-tools:
	@scripts/need gcc g++

servers: test-tools
	scripts/with-servers "$${SHELL:-sh}"

generate:
	go tool gqlgen generate

prices: $(VENV)/installed
	$(VENV)/bin/python scripts/prices.py >$(TOOLS)/builtin.yaml
	mv $(TOOLS)/builtin.yaml internal/pricing/builtin.yaml

lint: lint-go lint-shell lint-python

lint-go: $(GOLANGCI_LINT)
	@scripts/need gcc g++
	$(GOLANGCI_LINT) run --allow-parallel-runners $(PACKAGES)

lint-shell:
	@scripts/need shellcheck
	shellcheck $(SHELL_SOURCES)

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff check $(PYTHON_SOURCES)
	$(VENV)/bin/ruff format --check $(PYTHON_SOURCES)
	$(VENV)/bin/mypy --strict $(PYTHON_SOURCES)

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(VENV)/installed: scripts/requirements.txt
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/need :python3-venv
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
