# Scraping and alerts for the placement webhook. Apply it on a spoke, after config/spoke.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spokewatch-spoke
labels:
  - pairs:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: monitoring
resources:
  - rbac.yaml
  - servicemonitor.yaml
  - alerts.yaml
