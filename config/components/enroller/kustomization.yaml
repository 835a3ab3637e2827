# Enrols new clusters and renews tokens, every 10 minutes. It needs the component credentials-secret.
# The objects spell out their namespace and labels, since a component's would change the whole overlay.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - policy.yaml
  - cronjob.yaml
