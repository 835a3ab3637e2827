# For a hub older than Kubernetes 1.30 (OpenShift 4.17), which has no ValidatingAdmissionPolicy.
# List it after the component enroller.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      group: admissionregistration.k8s.io
      name: spokewatch(-enroller)?
    patch: |-
      $patch: delete
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata:
        name: spokewatch
