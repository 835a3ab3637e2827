.DEFAULT_GOAL := help
include test/tools/tools.mk

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
GO_BUILD = CGO_ENABLED=0 go build -ldflags "-s -w -X main.version=$(VERSION)"

# The race detector needs a C compiler.
RACE := $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
PACKAGES ?= ./...
TESTFLAGS ?=

.PHONY: help build test lint clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/spokewatch
	@echo "==> Building bin/spokewatch"
	@$(GO_BUILD) -o bin/spokewatch ./cmd/spokewatch

# Packages run one at a time, since each integration package starts API servers of its own.
test: tools ## Run unit and integration tests (narrow them with PACKAGES= and TESTFLAGS=)
	@echo "==> Building the binary under test $(if $(RACE),with,without) the race detector"
	@go build $(RACE) -o $(TOOLS)/spokewatch ./cmd/spokewatch
	@echo "==> Running the tests"
	SPOKEWATCH_BINARY=$(TOOLS)/spokewatch go test $(RACE) -count=1 -p 1 -parallel 8 -timeout 40m $(PACKAGES) $(TESTFLAGS)

lint: $(TOOLS)/golangci-lint ## Run go vet and golangci-lint, on tests too
	go vet ./...
	$(TOOLS)/golangci-lint run ./...

clean: ## Remove what the other targets built
	rm -rf bin dist .cache
