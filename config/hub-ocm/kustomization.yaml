# The hub agent, also copying its labels to Open Cluster Management's ManagedClusters.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../hub
patches:
  - target:
      kind: Deployment
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --mirror-managed-clusters
  - target:
      kind: ClusterRole
      name: spokewatch-hub
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [cluster.open-cluster-management.io]
          resources: [managedclusters]
          verbs: [list, watch, patch]
