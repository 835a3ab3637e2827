# For a hub older than Kubernetes 1.30 (OpenShift 4.17), which has no ValidatingAdmissionPolicy.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      group: admissionregistration.k8s.io
      name: spokewatch
    patch: |-
      $patch: delete
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata:
        name: spokewatch
