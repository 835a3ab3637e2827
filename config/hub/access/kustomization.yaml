# What every hub agent shares, however many shards there are.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: hub
resources:
  - namespace.yaml
  - rbac.yaml
  - policy.yaml
  - service.yaml
