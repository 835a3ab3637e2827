.DEFAULT_GOAL := help
include test/tools/tools.mk

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
GO_BUILD = go build -ldflags "-s -w -X main.version=$(VERSION)"

# Programs, tools, tests and the linter share one build configuration, so each dependency compiles once.
export CGO_ENABLED := 0

.PHONY: help build dist image demo demo-up demo-placement unit test test-slow compat test-monitoring simulate fuzz bench lint lint-workflows vuln clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/spokewatch
	@echo "==> Building bin/spokewatch"
	@$(GO_BUILD) -o bin/spokewatch ./cmd/spokewatch

DIST ?= dist
DIST_BUILD_FLAGS ?= -trimpath
PLATFORMS ?= linux/amd64 linux/arm64 linux/ppc64le linux/s390x darwin/amd64 darwin/arm64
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
	$(call tool,kubectl) kustomize config/default >"$$stage/install.yaml"; \
	sed 's|image: spokewatch$$|image: $(IMAGE)|' "$$stage/install.yaml" >"$(DIST)/install.yaml"
	@cd "$(DIST)" && $(SHA256SUM) spokewatch_*.tar.gz install.yaml >checksums.txt && cat checksums.txt

IMAGE_ARCHITECTURES ?= amd64 arm64 ppc64le s390x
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

# The demo is not started with `go run`, which would turn Ctrl-C into a failure.
RUN_DEMO = $(GO_BUILD) -o $(TOOLS)/demo ./test/demo && exec $(TOOLS)/demo

demo: build $(API_SERVER) $(CRDS)/.done ## Start a small real fleet on loopback, show the labels following it, and stop it
	@$(RUN_DEMO)

demo-up: build $(API_SERVER) $(CRDS)/.done $(KUBECTL) ## Keep that fleet running until Ctrl-C, and print its kubeconfigs
	@$(RUN_DEMO) -keep

demo-placement: build $(API_SERVER) $(KUBECTL) $(SCHEDULING) ## Show the webhook rescue a stalled rollout, on the real scheduler
	@$(RUN_DEMO) -placement

PACKAGES ?= ./...
TESTFLAGS ?=
# Vetting is left to `make lint`.
GO_TEST = go test -vet=off

# $(call folders,PATTERNS) gives the packages that have tests as folders, such as ./test/hub.
folders = $(or $(patsubst $(shell go list -m)/%,./%,$(shell go list -find -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' $(1))),$(error $(1) has no tests))
# $(call holding,REGEXP,FILES) gives the folders of those files that match.
holding = $(sort $(patsubst %/,%,$(dir $(shell grep -lE '$(1)' $(2) /dev/null))))
tests_in = $(wildcard $(addsuffix /*_test.go,$(1)))
code_in = $(wildcard $(addsuffix /*.go,$(1)))

# $(call on_servers,FOLDERS) gives those whose tests start an API server.
on_servers = $(call holding,test/internal/(controlplane|testbed|scheduling)",$(call tests_in,$(1)))
# $(call needs,FOLDERS) gives what their tests run, so that a narrowed run builds nothing else.
needs = $(if $(filter ./test/%,$(1)),build) \
	$(if $(call on_servers,$(1)),$(API_SERVER) $(CRDS)/.done) \
	$(if $(call holding,[kK]ubectl\$(open)|"kubectl",$(call tests_in,$(1))),$(KUBECTL)) \
	$(if $(call holding,scheduling\.Start,$(call tests_in,$(1))),$(SCHEDULING))
open := (
prepare = $(if $(strip $(1)),$(MAKE) -s $(1))

# The race detector needs a C compiler, and compiles each dependency a second time. So it is kept for
# the packages that start goroutines or hold locks. The simulation would only be slowed by it.
HAS_CC = $(shell command -v "$$(go env CC)")
concurrent = $(if $(HAS_CC),$(call holding,^[[:space:]]+(go [a-z]|"sync|"testing/synctest"),$(call code_in,$(filter-out ./test/% %/simulation,$(1)))))

COVERAGE := .cache/coverage.out

unit: ALL = $(call folders,./...)
unit: build ## Run the tests that need no API server, and print the coverage of the hub agent
	@mkdir -p .cache
	@$(GO_TEST) -coverpkg=./hub/...,./internal/observe/... -coverprofile=$(COVERAGE) $(filter-out $(call on_servers,$(ALL)),$(ALL)) $(TESTFLAGS)
	@go tool cover -func=$(COVERAGE) | awk 'END { print "==> " $$NF " of the statements in hub/ and internal/observe/ are covered" }'

# Most end-to-end tests spend their time waiting, so more of them run at once than there are cores.
# Many more would starve the agents, whose timers are real.
test: SELECTED = $(call folders,$(PACKAGES))
test: ## Run the unit and end-to-end tests (narrow them with PACKAGES= and TESTFLAGS=)
	@+$(call prepare,$(call needs,$(SELECTED)) $(if $(AGENT_RACE),race-build))
	@plain="$(filter-out $(call concurrent,$(SELECTED)),$(SELECTED))" race="$(call concurrent,$(SELECTED))" status=0; \
	if [ -n "$$race" ]; then \
		echo "==> Testing the concurrent packages with the race detector"; \
		CGO_ENABLED=1 $(GO_TEST) -race -count=1 $$race $(TESTFLAGS) || status=1; \
	fi; \
	if [ -n "$$plain" ]; then \
		echo "==> Testing"; \
		$(if $(AGENT_RACE),$(USE_RACE_BUILD)) $(GO_TEST) -count=1 -p 3 -parallel 8 -timeout 20m $$plain $(TESTFLAGS) || status=1; \
	fi; \
	exit $$status

# The slow tests are those that call wait.Slow.
test-slow: AGENT_RACE ?= $(HAS_CC)
test-slow: SELECTED = $(or $(call holding,wait\.Slow,$(call tests_in,$(call folders,$(PACKAGES)))),$(error $(PACKAGES) has no slow tests))
test-slow: NAMES = $(shell awk -F '[ ()]' '/^func / { name = $$2 } /wait\.Slow/ { printf "%s%s", bar, name; bar = "|" }' $(call tests_in,$(SELECTED)))
test-slow: ## Run the tests that wait on real timers, make load or build images (PACKAGES=, TESTFLAGS=)
	@+$(call prepare,$(call needs,$(SELECTED)) $(if $(AGENT_RACE),race-build) $(if $(filter ./test/install,$(SELECTED)),$(TOOLS)/image $(TOOLS)/crane))
	@echo "==> Running the slow tests"
	@SPOKEWATCH_SLOW=1 $(if $(AGENT_RACE),$(USE_RACE_BUILD)) $(GO_TEST) -count=1 -p 4 -parallel 8 -timeout 30m -run '^($(NAMES))$$' $(SELECTED) $(TESTFLAGS)

USE_RACE_BUILD = SPOKEWATCH_BINARY=$(TOOLS)/spokewatch-race
.PHONY: race-build
race-build:
	@echo "==> Building the binary under test with the race detector"
	@CGO_ENABLED=1 go build -race -ldflags -w -o $(TOOLS)/spokewatch-race ./cmd/spokewatch

compat: ## Run only the tests that hold this code to the last release
	@$(MAKE) --no-print-directory test PACKAGES=./test/compat

test-monitoring: ## Test the alerts and the dashboard; needs prometheus and promtool on PATH
	@$(MAKE) --no-print-directory test PACKAGES="./test/monitoring ./test/alerts" TESTFLAGS="-tags monitoring $(TESTFLAGS)"

SEED ?= $(shell date +%s)
HISTORIES ?= 0
SIMULATE_FOR ?= 10m
simulate: ## Run seeded histories from a new seed, for SIMULATE_FOR or as many as HISTORIES= (SEED=)
	$(GO_TEST) -v -timeout 0 ./hub/internal/simulation -run TestHistories -seed $(SEED) -histories $(HISTORIES) -simulate-for $(SIMULATE_FOR)

FUZZ_TIME ?= 20s
fuzz: ## Run each fuzz target for FUZZ_TIME
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' cmd hub internal pkg spoke | while IFS=': ' read -r file _ name; do \
		echo "==> $$name"; go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) || exit 1; \
	done

BENCHFLAGS ?=
bench: build $(API_SERVER) $(CRDS)/.done ## Measure the agent on simulated fleets, beside a cache per cluster (BENCHFLAGS=-h lists the options)
	@echo "==> Building the baseline"
	@$(GO_BUILD) -o $(TOOLS)/baseline ./test/bench/baseline
	@go run ./test/bench $(BENCHFLAGS)

lint: $(TOOLS)/golangci-lint ## Run go vet and golangci-lint, on every test too
	go vet -tags monitoring ./...
	$(TOOLS)/golangci-lint run --build-tags monitoring ./...
	cd build/image && $(TOOLS)/golangci-lint run ./...

lint-workflows: $(TOOLS)/actionlint ## Check the GitHub workflows
	$(TOOLS)/actionlint

vuln: $(TOOLS)/govulncheck ## Look for known vulnerabilities in the code that ships; needs vuln.go.dev (VULNFLAGS=)
	$(TOOLS)/govulncheck $(VULNFLAGS) ./cmd/... ./hub/... ./internal/... ./pkg/... ./spoke/...

clean: ## Remove what the other targets built
	rm -rf bin dist .cache
