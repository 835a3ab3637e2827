# Builds what the tests, the demo and the linter need into .cache/, from Go modules alone.

TOOLS := $(CURDIR)/.cache/bin
CRDS := $(CURDIR)/.cache/crds
GOLANGCI_LINT_VERSION := v2.14.0

module_dir = $$(go mod download $(1) && go list -m -f '{{.Dir}}' $(1))
build_tool = @echo "==> Building $(@F) from source (once; $(2))"; \
	cd test/tools && CGO_ENABLED=0 go build -ldflags "-s -w $(3)" -o $@ $(1)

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

$(TOOLS)/golangci-lint:
	@echo "==> Building golangci-lint from source (once; a few minutes)"
	@CGO_ENABLED=0 GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

# OpenShift's and OCM's CRDs ship in their API modules. Hive's does not, so it is generated from the types.
$(CRDS)/.done: go.mod $(TOOLS)/controller-gen
	@echo "==> Collecting the Hive, OpenShift and Open Cluster Management CRDs"
	@rm -rf $(CRDS) && mkdir -p $(CRDS)/generated $(CRDS)/hive $(CRDS)/openshift $(CRDS)/ocm
	@$(TOOLS)/controller-gen crd paths=github.com/openshift/hive/apis/hive/v1 output:dir=$(CRDS)/generated
	@cp $(CRDS)/generated/*_clusterdeployments.yaml $(CRDS)/generated/*_selectorsyncsets.yaml $(CRDS)/hive
	@api=$(call module_dir,github.com/openshift/api) && cp \
		$$api/config/v1/zz_generated.crd-manifests/*_clusteroperators.crd.yaml \
		$$api/config/v1/zz_generated.crd-manifests/*_clusterversions-Default.crd.yaml \
		$$api/config/v1/zz_generated.crd-manifests/*_infrastructures-Default.crd.yaml \
		$$api/operator/v1/zz_generated.crd-manifests/*_etcds-Default.crd.yaml $(CRDS)/openshift
	@api=$(call module_dir,open-cluster-management.io/api) && cp \
		$$api/cluster/v1/*_managedclusters.crd.yaml $$api/cluster/v1beta1/*_placements.crd.yaml $(CRDS)/ocm
	@touch $@

.PHONY: tools
tools: $(TOOLS)/etcd $(KUBE_TOOLS) $(CRDS)/.done ## Build the Kubernetes binaries and CRDs that tests and the demo use
