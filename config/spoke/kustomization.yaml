# The placement webhook, with a serving certificate from OpenShift's service CA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spokewatch-spoke
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: spoke
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - service.yaml
  - poddisruptionbudget.yaml
  - webhook.yaml
