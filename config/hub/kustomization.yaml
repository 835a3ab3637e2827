# The hub agent and its watchdog: kubectl apply -k config/hub
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access
  - agent
  - watchdog
