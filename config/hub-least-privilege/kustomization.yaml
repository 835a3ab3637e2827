# The hub agent with a read-only account on each spoke. `spokewatch enroll` makes those accounts.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../hub
components:
  - ../components/credentials-secret
