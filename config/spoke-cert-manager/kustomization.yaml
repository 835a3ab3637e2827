# The placement webhook, with a serving certificate from cert-manager instead of OpenShift's service CA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spokewatch-spoke
labels:
  - pairs:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: spoke
resources:
  - ../spoke
  - certificate.yaml
patches:
  - target:
      kind: Service
    patch: |
      - op: remove
        path: /metadata/annotations/service.beta.openshift.io~1serving-cert-secret-name
  - target:
      kind: MutatingWebhookConfiguration
    patch: |
      - op: remove
        path: /metadata/annotations/service.beta.openshift.io~1inject-cabundle
      - op: add
        path: /metadata/annotations/cert-manager.io~1inject-ca-from
        value: spokewatch-spoke/spokewatch-spoke
