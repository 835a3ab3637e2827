# Builds what the tests, the demo and the linter need into .cache/, from Go modules alone.

TOOLS := $(CURDIR)/.cache/bin
CRDS := $(CURDIR)/.cache/crds
GOLANGCI_LINT_VERSION := v2.14.0
ACTIONLINT_VERSION := v1.7.12
GOVULNCHECK_VERSION := v1.11.0

# A binary in KUBEBUILDER_ASSETS is used and not built. Tests run in their own folders, so they need a full path.
ifneq ($(KUBEBUILDER_ASSETS),)
ifeq ($(wildcard $(KUBEBUILDER_ASSETS)/.),)
$(error KUBEBUILDER_ASSETS is $(KUBEBUILDER_ASSETS), which is not a folder)
endif
override KUBEBUILDER_ASSETS := $(abspath $(KUBEBUILDER_ASSETS))
export KUBEBUILDER_ASSETS
endif
ready = $(and $(KUBEBUILDER_ASSETS),$(wildcard $(KUBEBUILDER_ASSETS)/$(1)))
# $(call tool,NAMES) is where those binaries are, and $(call unless_ready,NAMES) those that must be built.
tool = $(foreach name,$(1),$(or $(call ready,$(name)),$(TOOLS)/$(name)))
unless_ready = $(foreach name,$(1),$(if $(call ready,$(name)),,$(TOOLS)/$(name)))

module_dir = $$(go mod download $(1) && go list -m -f '{{.Dir}}' $(1))
build_tool = @echo "==> Building $(@F) from source (once; $(2))"; \
	cd test/tools && go build -ldflags "-s -w $(3)" -o $@ $(1)

# Without a version, kube-apiserver refuses its own feature gates.
KUBE_VERSION = $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2 }' test/tools/go.mod)
KUBE_LDFLAGS = -X k8s.io/component-base/version.gitVersion=$(KUBE_VERSION) \
	-X k8s.io/component-base/version.gitMajor=1 \
	-X k8s.io/component-base/version.gitMinor=$(word 2,$(subst ., ,$(KUBE_VERSION)))
KUBE_TOOLS := $(addprefix $(TOOLS)/,kube-apiserver kubectl kube-scheduler kube-controller-manager)

$(KUBE_TOOLS): test/tools/go.mod
	$(call build_tool,k8s.io/kubernetes/cmd/$(@F),up to a few minutes,$(KUBE_LDFLAGS))
	@touch $@

$(TOOLS)/etcd: test/tools/go.mod
	$(call build_tool,go.etcd.io/etcd/server/v3,about a minute)
	@touch $@

$(TOOLS)/controller-gen: test/tools/go.mod
	$(call build_tool,sigs.k8s.io/controller-tools/cmd/controller-gen,under a minute)
	@touch $@

install_tool = @echo "==> Building $(@F) from source (once; $(2))"; GOBIN=$(TOOLS) go install $(1)

$(TOOLS)/golangci-lint:
	$(call install_tool,github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION),a few minutes)

$(TOOLS)/actionlint:
	$(call install_tool,github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION),under a minute)

$(TOOLS)/govulncheck:
	$(call install_tool,golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION),under a minute)

$(TOOLS)/image: $(wildcard build/image/*)
	@echo "==> Building the image tool (once; under a minute)"
	@go -C build/image build -ldflags "-s -w" -o $@ .
	@touch $@

$(TOOLS)/crane: build/image/go.mod
	@echo "==> Building crane from source (once; under a minute)"
	@go -C build/image build -ldflags "-s -w" -o $@ github.com/google/go-containerregistry/cmd/crane
	@touch $@

# OpenShift's and OCM's CRDs ship in their API modules. Hive's does not, so it is generated from the types.
$(CRDS)/.done: go.mod test/tools/tools.mk $(TOOLS)/controller-gen
	@echo "==> Collecting the Hive, OpenShift and Open Cluster Management CRDs"
	@rm -rf $(CRDS) && mkdir -p $(CRDS)/generated $(CRDS)/hive $(CRDS)/openshift $(CRDS)/ocm $(CRDS)/route
	@$(TOOLS)/controller-gen crd paths=github.com/openshift/hive/apis/hive/v1 output:dir=$(CRDS)/generated
	@cp $(CRDS)/generated/*_clusterdeployments.yaml $(CRDS)/generated/*_selectorsyncsets.yaml $(CRDS)/hive
	@api=$(call module_dir,github.com/openshift/api) && cp \
		$$api/config/v1/zz_generated.crd-manifests/*_clusteroperators.crd.yaml \
		$$api/config/v1/zz_generated.crd-manifests/*_clusterversions-Default.crd.yaml \
		$$api/config/v1/zz_generated.crd-manifests/*_infrastructures-Default.crd.yaml \
		$$api/apiserver/v1/zz_generated.crd-manifests/*_apirequestcounts.crd.yaml \
		$$api/machineconfiguration/v1/zz_generated.crd-manifests/*_machineconfigpools-SelfManagedHA.crd.yaml \
		$$api/operator/v1/zz_generated.crd-manifests/*_kubeapiservers-Default.crd.yaml \
		$$api/operator/v1/zz_generated.crd-manifests/*_etcds-Default.crd.yaml $(CRDS)/openshift && \
		cp $$api/route/v1/zz_generated.crd-manifests/routes.crd.yaml $(CRDS)/route
	@api=$(call module_dir,open-cluster-management.io/api) && cp \
		$$api/cluster/v1/*_managedclusters.crd.yaml $$api/cluster/v1beta1/*_placements.crd.yaml $(CRDS)/ocm
	@touch $@

API_SERVER := $(call unless_ready,etcd kube-apiserver)
KUBECTL := $(call unless_ready,kubectl)
SCHEDULING := $(call unless_ready,kube-scheduler kube-controller-manager)

.PHONY: tools
tools: $(API_SERVER) $(KUBECTL) $(SCHEDULING) $(CRDS)/.done ## Build the Kubernetes binaries and CRDs that the tests use
