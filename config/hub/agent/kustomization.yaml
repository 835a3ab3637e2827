# One leader and one standby. The sharded overlay makes a copy of this for each shard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spokewatch
labels:
  - pairs:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: hub
resources:
  - deployment.yaml
