apiVersion: v1
kind: Namespace
metadata:
  name: spokewatch-spoke
  labels:
    pod-security.kubernetes.io/enforce: restricted
