# The agent uses Secret spokewatch-reader in each cluster's namespace, and may read no other Secret.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/component=hub
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --credentials-secret=spokewatch-reader
  - target:
      kind: ClusterRole
      name: spokewatch-hub
    patch: |-
      - op: test
        path: /rules/1/resources
        value: [secrets]
      - op: add
        path: /rules/1/resourceNames
        value: [spokewatch-reader]
