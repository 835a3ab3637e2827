# Marks clusters stale when no agent covers them. A hub needs one, however many shards it has.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spokewatch
labels:
  - pairs:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: watchdog
resources:
  - rbac.yaml
  - deployment.yaml
  - service.yaml
