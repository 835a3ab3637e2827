# The hub agent, also copying its labels to Open Cluster Management's ManagedClusters.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../hub
components:
  - ../components/mirror
