# Scraping, alerts and a dashboard for the hub. It needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spokewatch
labels:
  - pairs:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: monitoring
resources:
  - rbac.yaml
  - servicemonitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: spokewatch-dashboard
    files: [spokewatch.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
