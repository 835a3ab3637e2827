# The install for a Hive hub: the least-privilege agent, and the enroller that keeps its credentials.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../hub-least-privilege
components:
  - ../components/enroller
