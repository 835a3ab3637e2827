# Also follows the ManagedClusters that have no ClusterDeployment. It needs the components mirror,
# for the rights, and credentials-secret.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/component=hub
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --managed-clusters
