# The install for an Open Cluster Management hub, with or without Hive. It also enrols and labels
# every OpenShift ManagedCluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
components:
  - ../components/mirror
  - ../components/managed-clusters
