# The least-privilege agent for an Open Cluster Management hub, with or without Hive. It labels
# every OpenShift ManagedCluster: Hive's, imported ones, hosted ones and the hub itself.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../hub-least-privilege
components:
  - ../components/mirror
  - ../components/managed-clusters
