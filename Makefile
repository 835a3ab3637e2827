.DEFAULT_GOAL := help
include test/tools/tools.mk

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
GO_BUILD = CGO_ENABLED=0 go build -ldflags "-s -w -X main.version=$(VERSION)"

# The race detector needs a C compiler.
RACE := $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
PACKAGES ?= ./...
TESTFLAGS ?=

.PHONY: help build demo demo-up test chaos fuzz bench lint clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/spokewatch
	@echo "==> Building bin/spokewatch"
	@$(GO_BUILD) -o bin/spokewatch ./cmd/spokewatch

demo: tools build ## Start a small real fleet on loopback, show the labels following it, and stop it
	@go run ./test/demo

# Built first, since `go run` would turn Ctrl-C into a failure.
demo-up: tools build ## Keep that fleet running until Ctrl-C, and print its kubeconfigs
	@go build -o $(TOOLS)/demo ./test/demo
	@exec $(TOOLS)/demo -keep

# Packages run one at a time, since each integration package starts API servers of its own.
test: tools ## Run unit and integration tests (narrow them with PACKAGES= and TESTFLAGS=)
	@echo "==> Building the binary under test $(if $(RACE),with,without) the race detector"
	@go build $(RACE) -o $(TOOLS)/spokewatch ./cmd/spokewatch
	@echo "==> Running the tests"
	SPOKEWATCH_BINARY=$(TOOLS)/spokewatch go test $(RACE) -count=1 -p 1 -parallel 8 -timeout 40m $(PACKAGES) $(TESTFLAGS)

CHAOS_DURATION ?= 5m
CHAOS_SEED ?= $(shell date +%s)
chaos: ## Run a long seeded mix of faults, changes and agent kills (CHAOS_SEED=, CHAOS_DURATION=)
	@$(MAKE) --no-print-directory test PACKAGES=./test/chaos TESTFLAGS="-v -timeout 0 -chaos.seed=$(CHAOS_SEED) -chaos.duration=$(CHAOS_DURATION)"

FUZZ_TIME ?= 20s
fuzz: ## Run each fuzz target for FUZZ_TIME
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' cmd hub pkg spoke | while IFS=': ' read -r file _ name; do \
		echo "==> $$name"; go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) || exit 1; \
	done

BENCHFLAGS ?=
bench: tools build ## Measure the agent on simulated fleets, beside a cache per cluster (BENCHFLAGS=-h lists the options)
	@echo "==> Building the baseline"
	@$(GO_BUILD) -o $(TOOLS)/baseline ./test/bench/baseline
	@go run ./test/bench $(BENCHFLAGS)

lint: $(TOOLS)/golangci-lint ## Run go vet and golangci-lint, on tests too
	go vet ./...
	$(TOOLS)/golangci-lint run ./...

clean: ## Remove what the other targets built
	rm -rf bin dist .cache
