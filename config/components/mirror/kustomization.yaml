# Copies the labels to Open Cluster Management's ManagedClusters.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/component=hub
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
          verbs: [get, list, watch, patch]
  # The watchdog looks after ManagedClusters whenever it has the right to.
  - target:
      kind: ClusterRole
      name: spokewatch-watchdog
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [cluster.open-cluster-management.io]
          resources: [managedclusters]
          verbs: [get, list, patch]
