apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spokewatch-spoke
spec:
  maxUnavailable: 1
  # A replica that is already broken must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: spokewatch
      app.kubernetes.io/component: spoke
