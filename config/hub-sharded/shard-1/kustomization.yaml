apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../hub/agent
nameSuffix: "-1"
labels:
  - pairs:
      spokewatch.io/shard: "1"
    includeSelectors: true
patches:
  - target:
      kind: Deployment
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --shard=1/2
