# The hub agent: kubectl apply -k config/hub
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access
  - agent
