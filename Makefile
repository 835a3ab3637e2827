.DEFAULT_GOAL := help
include test/tools/tools.mk

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# gRPC's tracing page, which nothing serves, keeps the linker from dropping unused methods: a third of the binary.
GO_BUILD = CGO_ENABLED=0 go build -ldflags "-s -w -X main.version=$(VERSION)"

# The race detector needs a C compiler.
RACE := $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
PACKAGES ?= ./...
TESTFLAGS ?=

.PHONY: help build dist image demo demo-up demo-placement unit test compat test-monitoring chaos fuzz bench lint lint-workflows vuln clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/spokewatch
	@echo "==> Building bin/spokewatch"
	@$(GO_BUILD) -o bin/spokewatch ./cmd/spokewatch

DIST ?= dist
DIST_BUILD_FLAGS ?= -trimpath
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE ?= spokewatch:$(VERSION)
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
# Otherwise an archive that root unpacks belongs to whoever has the builder's user id.
TAR_OWNER = $(if $(findstring GNU,$(shell tar --version)),--owner=0 --group=0,--uid 0 --gid 0) --numeric-owner

dist: $(KUBECTL) ## Build release archives, install.yaml and checksums in dist/ (IMAGE=, VERSION=, PLATFORMS=)
	@mkdir -p "$(DIST)" && cd "$(DIST)" && rm -f spokewatch_*.tar.gz install.yaml checksums.txt
	@set -e; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	cp LICENSE "$$stage"; \
	ln -s spokewatch "$$stage/kubectl-spokewatch"; \
	ln -s spokewatch "$$stage/kubectl_complete-spokewatch"; \
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		echo "==> Building for $$platform"; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) $(DIST_BUILD_FLAGS) -o "$$stage/spokewatch" ./cmd/spokewatch; \
		COPYFILE_DISABLE=1 tar $(TAR_OWNER) -czf "$(DIST)/spokewatch_$(VERSION)_$${os}_$$arch.tar.gz" -C "$$stage" \
			spokewatch kubectl-spokewatch kubectl_complete-spokewatch LICENSE; \
	done; \
	$(call tool,kubectl) kustomize config/hub >"$$stage/install.yaml"; \
	sed 's|image: spokewatch$$|image: $(IMAGE)|' "$$stage/install.yaml" >"$(DIST)/install.yaml"
	@cd "$(DIST)" && $(SHA256SUM) spokewatch_*.tar.gz install.yaml >checksums.txt && cat checksums.txt

IMAGE_ARCHITECTURES ?= amd64 arm64
# The default of IMAGE names no registry, so the image is pushed only if IMAGE was given.
IMAGE_PUSH = $(if $(filter file,$(origin IMAGE)),,$(IMAGE))

image: $(TOOLS)/image ## Build the image in dist/image with no container engine, and push it if IMAGE= is given
	@set -e; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	for arch in $(IMAGE_ARCHITECTURES); do \
		echo "==> Building for linux/$$arch"; \
		GOOS=linux GOARCH=$$arch $(GO_BUILD) -buildvcs=false $(DIST_BUILD_FLAGS) -o "$$stage/$$arch" ./cmd/spokewatch; \
	done; \
	rm -rf "$(DIST)/image"; \
	$(TOOLS)/image -version "$(VERSION)" -layout "$(DIST)/image" -push "$(IMAGE_PUSH)" "$$stage"/*

# The demo is built like bin/spokewatch, or Go would compile their shared dependencies a second time.
# It is not started with `go run`, which would turn Ctrl-C into a failure.
RUN_DEMO = $(GO_BUILD) -o $(TOOLS)/demo ./test/demo && exec $(TOOLS)/demo

demo: build $(API_SERVER) $(CRDS)/.done ## Start a small real fleet on loopback, show the labels following it, and stop it
	@$(RUN_DEMO)

demo-up: build $(API_SERVER) $(CRDS)/.done $(KUBECTL) ## Keep that fleet running until Ctrl-C, and print its kubeconfigs
	@$(RUN_DEMO) -keep

demo-placement: build $(API_SERVER) $(KUBECTL) $(SCHEDULING) ## Show the webhook rescue a stalled rollout, on the real scheduler
	@$(RUN_DEMO) -placement

# A package needs an API server if its tests depend on the package that starts one.
UNIT_PACKAGES = $$(go list -test -f '{{.ImportPath}} {{.Deps}}' ./... | awk '$$1 ~ /\.test$$/ && !/internal\/controlplane/ { sub(/\.test$$/, "", $$1); print $$1 }')
COVERAGE := .cache/coverage.out

# The binary is for test/docs, which reads its help. Vetting is left to `make lint`, since it is slow.
unit: export CGO_ENABLED = 0
unit: build ## Run the tests that need no API server, and print the coverage of hub/ and spoke/
	@mkdir -p .cache
	@go test -vet=off -ldflags "-s -w" -coverpkg=./hub/...,./spoke/... -coverprofile=$(COVERAGE).all ./hub/... ./spoke/... $(UNIT_PACKAGES) $(TESTFLAGS)
	@grep -v /spoke/webhook/ $(COVERAGE).all >$(COVERAGE)
	@go tool cover -func=$(COVERAGE) | awk 'END { print "==> " $$NF " of the statements in hub/ and spoke/ are covered, the webhook aside" }'

# Packages run one at a time, since each integration package starts API servers of its own.
test: tools released $(TOOLS)/image $(TOOLS)/crane ## Run unit and integration tests (narrow them with PACKAGES= and TESTFLAGS=)
	@echo "==> Building the binary under test $(if $(RACE),with,without) the race detector"
	@go build $(RACE) -o $(TOOLS)/spokewatch ./cmd/spokewatch
	@echo "==> Running the tests"
	SPOKEWATCH_BINARY=$(TOOLS)/spokewatch go test $(RACE) -count=1 -p 1 -parallel 8 -timeout 40m $(PACKAGES) $(TESTFLAGS)

compat: ## Run only the tests that hold this code to the last release
	@$(MAKE) --no-print-directory test PACKAGES=./test/compat

test-monitoring: ## Test the alerts and the dashboard; needs prometheus and promtool on PATH
	@$(MAKE) --no-print-directory test PACKAGES=./test/monitoring TESTFLAGS="-tags monitoring $(TESTFLAGS)"

CHAOS_DURATION ?= 5m
CHAOS_SEED ?= $(shell date +%s)
chaos: ## Run a long seeded mix of faults, changes and agent kills (CHAOS_SEED=, CHAOS_DURATION=)
	@$(MAKE) --no-print-directory test PACKAGES=./test/chaos TESTFLAGS="-v -timeout 0 -chaos.seed=$(CHAOS_SEED) -chaos.duration=$(CHAOS_DURATION)"

FUZZ_TIME ?= 20s
fuzz: ## Run each fuzz target for FUZZ_TIME
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' cmd hub internal pkg spoke | while IFS=': ' read -r file _ name; do \
		echo "==> $$name"; go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) || exit 1; \
	done

BENCHFLAGS ?=
bench: build $(API_SERVER) $(CRDS)/.done ## Measure the agent on simulated fleets, beside a cache per cluster (BENCHFLAGS=-h lists the options)
	@echo "==> Building the baseline"
	@$(GO_BUILD) -o $(TOOLS)/baseline ./test/bench/baseline
	@CGO_ENABLED=0 go run ./test/bench $(BENCHFLAGS)

lint: $(TOOLS)/golangci-lint ## Run go vet and golangci-lint, on tests too
	go vet -tags monitoring ./...
	$(TOOLS)/golangci-lint run --build-tags monitoring ./...
	cd build/image && $(TOOLS)/golangci-lint run ./...

lint-workflows: $(TOOLS)/actionlint ## Check the GitHub workflows
	$(TOOLS)/actionlint

vuln: $(TOOLS)/govulncheck ## Look for known vulnerabilities in the code that ships; needs vuln.go.dev (VULNFLAGS=)
	CGO_ENABLED=0 $(TOOLS)/govulncheck $(VULNFLAGS) ./cmd/... ./hub/... ./pkg/... ./spoke/...

clean: ## Remove what the other targets built
	rm -rf bin dist .cache
