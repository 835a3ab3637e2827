apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../hub/agent
nameSuffix: "-0"
labels:
  - pairs:
      spokewatch.io/shard: "0"
    includeSelectors: true
patches:
  - target:
      kind: Deployment
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --shard=0/2
