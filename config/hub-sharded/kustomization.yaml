# Two shards, each with a leader, a standby and a Lease of its own. Apply this instead of config/hub.
# For more, copy a shard's folder, and change N in every shard's --shard I/N.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../hub/access
  - ../hub/watchdog
  - shard-0
  - shard-1
